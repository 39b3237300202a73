// What the pointer and the keyboard do among the pairs.

function revealTriple() {
  for (const node of [pane.querySelector(".excerpt"), pane.querySelector("[data-triple].lit")]) {
    node?.scrollIntoView({ block: "nearest" });
  }
}

function refilter(values) {
  setFilters(values);
  applyFilters();
  show(0);
  writeAddress();
}

function go(index) {
  isListing = false;
  show(Math.max(0, Math.min(index, found.length - 1)));
  writeAddress();
  if (pane.getBoundingClientRect().top < 0) pane.scrollIntoView();
}

function onBar(bar) {
  const { filter } = bar.closest("figure").dataset;
  // A bar counts all the pairs, so no other filter may hide some of them.
  refilter(bar.ariaPressed === "true" ? {} : { [filter]: bar.dataset.value });
  if (!filters()[filter]) return;
  form.scrollIntoView();
  focusInView(list);
}

function onTriple(line) {
  const top = line.getBoundingClientRect().top;
  triple = line.dataset.triple;
  chooseTriple(pane, found[place], triple);
  markFound();
  writeAddress();
  // The last excerpt may have stood above this line, which must not jump from under the pointer.
  scrollBy(0, line.getBoundingClientRect().top - top);
  revealTriple();
}

function activate({ target }) {
  const [bar, line, result] = [".bars [data-value]", "[data-triple]", "#results li"].map((is) => target.closest(is));
  if (bar) onBar(bar);
  if (line) onTriple(line);
  if (!result) return;
  go(Number(result.dataset.index));
  // On a narrow screen the pair lies below the list.
  if (pane.offsetLeft <= list.parentNode.offsetLeft) focusInView(pane);
}

function step(distance) {
  go(place + distance);
  if (!pane.contains(document.activeElement)) focusInView(list);
}

function onKey(event) {
  if (hasModifier(event) || event.target.closest("#triples")) return;
  const { key, target } = event;
  const typing = isTyping(event);
  const steps = { j: 1, k: -1 };
  if (target === list)
    Object.assign(steps, { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE, PageUp: -PAGE, End: Infinity, Home: -Infinity });

  if (!typing && key in steps) step(steps[key]);
  else if (key === "Enter" && target === list) focusInView(pane);
  else if (["Enter", " "].includes(key) && target.matches("[data-value], [data-triple]")) activate(event);
  else if (key === "Escape" || (target === form.elements.search && ["Enter", "ArrowDown"].includes(key)))
    focusInView(list);
  else return;
  event.preventDefault();
}

form.addEventListener("input", ({ target }) => {
  applyFilters();
  show(0);
  writeAddress(target === form.elements.search);
});
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("clear").addEventListener("click", () => refilter({}));
listMistakes?.addEventListener("click", () => {
  isListing = !isListing;
  show(0);
  writeAddress();
});
document.getElementById("save-mistakes")?.addEventListener("click", () => saveMistakes(mistakesIn(found, filters())));
previous.addEventListener("click", () => go(firstOnPage() - PAGE));
next.addEventListener("click", () => go(firstOnPage() + PAGE));
document.addEventListener("click", activate);
document.addEventListener("keydown", onKey);
window.addEventListener("popstate", readAddress);
showAddress({});
readAddress();
