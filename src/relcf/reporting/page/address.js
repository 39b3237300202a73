// The view of the pairs as an address, which names things and so outlives a rerun that moves them.

function writeAddress(typing = false) {
  const entry = found[place];
  const view = { ...filters(), view: isListing && "mistakes" };
  if (entry) Object.assign(view, { title: strings[originalOf(entry).title], id: entry.address });
  if (entry && triple) view.triple = tripleNames(entry)[triple];
  setAddress(view, typing);
}

/** Show what an address asks for, and return a sentence on each part of it that this page lacks. */
function showAddress({ title, id, triple: tripleName, view, ...wanted }) {
  setFilters(wanted);
  isListing = Boolean(listMistakes) && view === "mistakes";
  const unknown = Object.entries({ ...wanted, view: !isListing && view }).filter(
    ([name, value]) => value && filters()[name] !== value,
  );
  const problems = unknownParts(unknown);
  const isIt = (entry) => (id ? entry.address === id : strings[originalOf(entry).title] === title);
  const entry = entries.find(isIt);
  applyFilters();
  if (!entry && (id || title)) {
    show(-1);
    const sentence = `This page does not have the pair that the address names, “${title ?? id}”.`;
    return [...problems, `${sentence} It may be from another dataset, or from an audit with another limit or seed.`];
  }
  if (!entry) {
    // Without a filter, open on a pair and not on a reject.
    const first = Object.keys(wanted).length
      ? 0
      : Math.max(
          found.findIndex(({ reject }) => !reject),
          0,
        );
    show(unknown.length ? -1 : first);
    return problems;
  }
  if (!found.includes(entry)) {
    setFilters({});
    applyFilters();
    problems.push("The address's filters would hide this pair, so they are cleared.");
  }
  const at = tripleNames(entry).indexOf(tripleName);
  if (tripleName && at < 0) problems.push(`This pair has no triple “${tripleName}”.`);
  show(found.indexOf(entry), at < 0 ? null : String(at));
  return problems;
}

function readAddress() {
  // An address with a verdict is about the audit's triples.
  if (addressed().verdict && document.getElementById("triples")) return;
  const problems = showAddress(addressed());
  notice.replaceChildren(...problems.map((problem) => element("p", {}, problem)));
  if (!isNewAddress()) return;
  list.focus({ preventScroll: true });
  form.scrollIntoView();
  if (triple && !problems.length) revealTriple();
}
