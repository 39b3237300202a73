// An audit's triples by verdict, the remembered ones each beside its passage under both sets of names.

const audited = JSON.parse(document.getElementById("triple-data").textContent);
const [tripleForm, tripleList, tripleCount, tripleNotice] = ["filters", "list", "count", "notice"].map((part) =>
  document.getElementById(`triple-${part}`),
);
const tripleRelationNames = new Map(Object.entries(audited.names));
const moreTriples = document.getElementById("more-triples");
const [FIRST_TRIPLES, MORE_TRIPLES] = [8, 50];
let triplesFound = [];

const tripleFilters = () => Object.fromEntries(new FormData(tripleForm));
const relationOf = ({ relation }) => tripleRelationNames.get(relation) ?? relation;

/** A passage with the words marked that the other one does not have. Neighbours share a mark. */
function passage(label, units, different) {
  const node = element("p", { class: "searched", dir: "auto" });
  let run = null;
  units.forEach((unit, i) => {
    const isMarked = different.has(unit) || (run && !unit.text.trim() && different.has(units[i + 1]));
    run = isMarked ? (run ?? node.appendChild(element("mark", {}))) : null;
    (run ?? node).append(unit.text);
  });
  return element("div", { class: "passage" }, quiet(label), node);
}

function tripleItem(triple) {
  const { head, tail, sentence, renamed_sentence: renamed } = triple;
  const title = element("span", { class: "searched", dir: "auto" }, triple.document);
  const link = triple.paired && element("a", { href: `#${new URLSearchParams({ title: triple.document })}` }, title);
  const relation = element("span", { class: "relation" }, relationOf(triple));
  const about = element(
    "div",
    {},
    element("b", { dir: "auto" }, head, " ", relation, " ", tail),
    !triple.in_text && tag("an end is not in the text", "warning"),
    element(
      "p",
      { class: "quiet" },
      link || title,
      ` · in ${plural(triple.given, "answer")} with the real names, and ${triple.given_renamed} with others`,
    ),
  );
  if (!sentence) return element("li", { tabindex: -1 }, about);
  const [before, after] = [sentence, renamed].map(wordUnits);
  const different = renamed ? differences(before, after) : new Set();
  const passages = [passage("Real names", before, different), renamed && passage("Other names", after, different)];
  return element("li", { tabindex: -1, class: "with-passages" }, about, passages);
}

/** Add up to `most` triples to the list, and return the first. */
function addTriples(most) {
  const items = triplesFound.slice(tripleList.children.length).slice(0, most).map(tripleItem);
  tripleList.append(...items);
  const left = triplesFound.length - tripleList.children.length;
  moreTriples.textContent = `Show more: ${left.toLocaleString("en")} left`;
  moreTriples.hidden = !left;
  highlight("triples", searchFor(tripleFilters().find), tripleList.children);
  return items[0];
}

function drawTriples() {
  const { verdict, find } = tripleFilters();
  const search = searchFor(find);
  const fits = (triple) => {
    const { document, head, tail, sentence, renamed_sentence: renamed } = triple;
    triple.folded ??= [document, `${head} ${relationOf(triple)} ${tail}`, sentence, renamed].map(folded);
    return fit(search, triple.folded) > 0;
  };
  const matching = search ? audited.triples.filter(fits) : audited.triples;
  triplesFound = matching.filter((triple) => triple.verdict === verdict);
  const elsewhere = matching.length - triplesFound.length;
  const others = elsewhere ? `, and ${elsewhere.toLocaleString("en")} with another verdict` : "";
  tripleCount.textContent = search ? `The search finds ${plural(triplesFound.length, "triple")}${others}.` : "";
  for (const note of document.querySelectorAll("[data-verdict]")) note.hidden = note.dataset.verdict !== verdict;
  tripleNotice.replaceChildren();
  keepingFocus(tripleForm.elements.find, () => tripleList.replaceChildren());
  addTriples(FIRST_TRIPLES);
}

function readTripleAddress() {
  const { verdict, find = "", ...others } = addressed();
  const hasPairs = Boolean(document.getElementById("pairs"));
  if (location.hash && !verdict && hasPairs) return;
  tripleForm.reset();
  tripleForm.elements.verdict.value = verdict;
  tripleForm.elements.find.value = find;
  drawTriples();
  const unknown = Object.entries({ ...others, verdict: verdict !== tripleFilters().verdict && verdict });
  tripleNotice.replaceChildren(...unknownParts(unknown).map((problem) => element("p", {}, problem)));
  if (isNewAddress()) tripleForm.scrollIntoView();
}

tripleForm.addEventListener("input", ({ target }) => {
  drawTriples();
  setAddress(tripleFilters(), target.type === "search");
});
tripleForm.addEventListener("submit", (event) => event.preventDefault());
moreTriples.addEventListener("click", () => focusInView(addTriples(MORE_TRIPLES)));
window.addEventListener("popstate", readTripleAddress);
drawTriples();
readTripleAddress();
