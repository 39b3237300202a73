// What the triples and the pairs share: the address, and the way to their searches.

const addressed = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Put a view in the address. Each is a step for Back, but a search is one step however many keys it takes. */
function setAddress(view, typing = false) {
  const address = `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
  if (address === location.hash) return;
  history[typing && history.state?.typing ? "replaceState" : "pushState"]({ typing }, "", address);
}

/** True once for each address. The browser knows how far a view was scrolled only if it has shown it before. */
function isNewAddress() {
  if (!location.hash || history.state) return false;
  history.replaceState({}, "");
  return true;
}

const unknownParts = (parts) =>
  parts.filter(([, value]) => value).map(([name, value]) => `This page has no ${name} “${value}”.`);

const isTyping = ({ target }) => target.matches("input[type=search], select");
const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

/** The search of the part that is being read, or else the first. */
function focusSearch() {
  const fields = [...document.querySelectorAll("input[type=search]")];
  const isRead = (field) => field.closest(".card").getBoundingClientRect().top < innerHeight / 2;
  const field = fields.findLast(isRead) ?? fields[0];
  focusInView(field);
  field.select();
}

document.getElementById("skip").addEventListener("click", focusSearch);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event) || hasModifier(event)) return;
  event.preventDefault();
  focusSearch();
});
