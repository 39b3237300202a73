// What every part of the page is built from. The scripts are joined into one module, so they share their names.

/** The only way in which data reaches the page: strings become text nodes, and never markup. */
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const tag = (text, kind = "") => element("span", { class: `tag ${kind}` }, text);
const quiet = (...content) => element("span", { class: "quiet" }, content);
const section = (title, ...content) => element("section", {}, element("h3", {}, title), content);
const plural = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

function table(kind, headings, rows) {
  const head = element(
    "tr",
    {},
    headings.map((heading) => element("th", { scope: "col" }, heading)),
  );
  return element("table", { class: kind }, element("thead", {}, head), element("tbody", {}, rows));
}

function button(label, action) {
  const node = element("button", { type: "button" }, label);
  node.addEventListener("click", action);
  return node;
}

/** A browser scrolls to what it focuses only if that had no focus before. */
function focusInView(node) {
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block: node.offsetHeight > innerHeight ? "start" : "nearest" });
}

/** Redraw, and if that removes or disables what had the focus, give it to `heir`. */
function keepingFocus(heir, redraw) {
  const focused = document.activeElement;
  redraw();
  if (!focused.isConnected || focused.disabled) focusInView(heir);
}
