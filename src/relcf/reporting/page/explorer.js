// The filters, the list of results and the open pair. Only one page of results is ever in the document.

const PAGE = 50;
const [form, list, pane] = ["filters", "results", "detail"].map((id) => document.getElementById(id));
const [count, previous, next] = ["count", "previous", "next"].map((id) => document.getElementById(id));
const fields = [...form.querySelectorAll("[name]")];
const [notice, listMistakes] = ["notice", "list-mistakes"].map((id) => document.getElementById(id));
let found = [];
let place = 0; // -1 while no pair is open.
let triple = null; // Until one is chosen, the first lost one is lit.
let isListing = false;

const firstOnPage = () => Math.floor(Math.max(place, 0) / PAGE) * PAGE;
const filters = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

function setFilters(values) {
  for (const field of fields) {
    field.value = values[field.name] ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
}

function summary(entry) {
  if (entry.reject) return element("span", { class: "bad searched" }, entry.reject.reason);
  if (entry.failed) return element("span", { class: "warning" }, "no answer");
  const { noun } = WRONG_ANSWER_FILTERS.get(filters().answer) ?? {};
  if (noun) return element("span", { class: "bad" }, plural(wrongIn(entry, filters()).flat().length, noun));
  const counted = countedIn(entry, filters().relation);
  const lost = counted.filter(isLost).length;
  const outcome = lost > 0 ? "lost" : "kept";
  const tally = data.documents ? `${lost || counted.length} of ${counted.length} ${outcome}` : outcome;
  const label = entry.added[0]?.[2];
  return [
    counted.length > 0 && [element("span", { class: lost ? "bad" : "good" }, tally), " · "],
    data.documents ? plural(entry.replaced.length, "new name") : `now ${relationNames.get(label) ?? label}`,
  ];
}

function option(entry, index) {
  const original = originalOf(entry);
  const title = data.documents ? strings[original.title] : original.names.map((name) => strings[name]).join(" – ");
  const variant = hasVariants(entry) ? `, variant ${entry.variant}` : "";
  return element(
    "li",
    {
      id: `result-${index}`,
      role: "option",
      "data-index": index,
      "aria-posinset": index + 1,
      "aria-setsize": found.length,
    },
    element("b", { dir: "auto" }, title),
    quiet(!form.elements.split.hidden && `${original.split}${variant} · `, summary(entry)),
  );
}

/** What stands in place of a pair when there is none: each filter, and how many results it hides. */
function nothing() {
  const chosen = filters();
  const buttons = Object.keys(chosen).map((name) => {
    const field = form.elements[name];
    const label = field.selectedOptions?.[0].text ?? "the search";
    const others = { ...chosen, [name]: undefined };
    return button(`Without ${label}: ${plural(find(others).length, "result")}`, () => refilter(others));
  });
  return element("div", { class: "nothing" }, element("p", {}, "Nothing matches."), buttons);
}

function drawList() {
  const first = firstOnPage();
  const page = found.slice(first, first + PAGE);
  list.replaceChildren(...page.map((entry, i) => option(entry, first + i)));
  const [from, to, all] = [first + 1, first + page.length, found.length].map((n) => n.toLocaleString("en"));
  count.textContent = found.length ? `${from}–${to} of ${all}` : "0 results";
  previous.disabled = first === 0;
  next.disabled = first + PAGE >= found.length;

  const chosen = list.children[place - first];
  if (!chosen) return list.removeAttribute("aria-activedescendant");
  chosen.setAttribute("aria-selected", "true");
  list.setAttribute("aria-activedescendant", chosen.id);
  // Only the list scrolls, where scrollIntoView would move the whole page too.
  const lowest = chosen.offsetTop + chosen.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, lowest), chosen.offsetTop);
}

function drawPane() {
  if (!found.length) return pane.replaceChildren(nothing());
  if (isListing) return pane.replaceChildren(...mistakeTable(mistakesIn(found, filters()), openFromTable));
  if (place < 0) return pane.replaceChildren();
  pane.replaceChildren(...detail(found[place], filters()));
  chooseTriple(pane, found[place], triple ?? pane.querySelector("tr.lost")?.dataset.triple);
}

const openFromTable = (entry) => go(found.indexOf(entry));
const markFound = () => highlight("pairs", searchFor(filters().search), [pane.parentNode]);

/** Open the result at `index`, or with -1 none. */
function show(index, chosenTriple = null) {
  place = isListing || !found.length ? -1 : index;
  triple = chosenTriple;
  notice.replaceChildren();
  listMistakes?.setAttribute("aria-pressed", isListing);
  keepingFocus(list, drawList);
  keepingFocus(pane, drawPane);
  markFound();
}

function applyFilters() {
  const chosen = filters();
  found = find(chosen);
  for (const bar of document.querySelectorAll(".bars [data-value]")) {
    bar.setAttribute("aria-pressed", chosen[bar.closest("figure").dataset.filter] === bar.dataset.value);
  }
}
