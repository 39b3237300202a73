// Everything about one entry: its texts, its triples, why it changed as it did, or why it was rejected.

const hasVariants = (entry) => data.variants.includes(originalOf(entry).split);

function relationName(id) {
  const name = relationNames.get(id);
  return element("span", { class: "relation" }, name ? [name, " ", element("small", {}, id)] : id);
}

/** What to look at comes first: what the filters ask for, or else the triples that the model lost. */
function detail(entry, filters) {
  const { relation } = filters;
  const original = originalOf(entry);
  const lost = countedIn(entry).filter(isLost).length;
  const heading = element(
    "header",
    {},
    element("h2", { dir: "auto" }, data.documents ? "" : "Sentence ", strings[original.title]),
    original.split && tag(original.split),
    hasVariants(entry) && tag(`variant ${entry.variant}`),
    entry.reject
      ? tag(`rejected: ${entry.reject.reason}`, "bad")
      : element("span", { class: "quiet searched" }, strings[entry.id]),
    lost > 0 && tag(`${plural(lost, "right answer")} lost`, "bad"),
  );
  const rows = triplesOf(entry).sort((a, b) => isLost(b.outcome) - isLost(a.outcome));
  const hasChosen = ({ before, after }) => before?.[2] === relation || after?.[2] === relation;
  const isFirst = (row) => data.documents && (relation ? hasChosen(row) : isLost(row.outcome));
  const [first, rest] = [rows.filter(isFirst), rows.filter((row) => !isFirst(row))];
  const search = data.documents && searchFor(filters.search);
  const sentences = search ? sentencesFound(entry, search) : [];
  const isAboutWrong = WRONG_ANSWER_FILTERS.has(filters.answer);
  const wrong = data.documents && wrongAnswers(entry, isAboutWrong ? filters : {});
  const parts = [
    heading,
    legend(entry),
    sentences.length > 0 &&
      element("section", { id: "found" }, element("h3", {}, "Found"), sideBySide(entry, sentences)),
    isAboutWrong && wrong,
    entry.reject && rejection(entry.reject),
    entry.failed && section("No answer", facts(...sideNames(entry).map((side, i) => [side, entry.failed[i]]))),
    first.length > 0 && section(relation ? relationName(relation) : "Lost triples", tripleTable(entry, first)),
    element("section", { id: "text" }, element("h3", {}, "Text"), sideBySide(entry)),
    rest.length > 0 &&
      section(data.documents ? (first.length ? "Other triples" : "Triples") : "Relation", tripleTable(entry, rest)),
    !isAboutWrong && wrong,
    entry.replacements?.length > 0 && replacements(entry),
    !entry.reject && !data.documents && reasoning(entry),
  ];
  return parts.filter(Boolean);
}

function legend(entry) {
  if (entry.reject) return null;
  const item = (...content) => element("span", {}, content);
  return element(
    "p",
    { class: "legend quiet" },
    item(element("mark", { style: "--hue: 200" }, "name"), data.documents ? "replaced, one colour each" : "e1 or e2"),
    data.documents && item(element("u", {}, "name"), "unchanged"),
    item(element("s", { class: "bad" }, "out"), element("b", { class: "good" }, "in"), "other edits"),
    entry.outcomes && [item(tick(true), "the model found it"), item(tick(false), "it missed it")],
    data.documents && item("Choose a triple to see it in the text."),
  );
}

/** Each triple on both sides. `index` is its place among the original's triples, which the added ones follow. */
function triplesOf(entry) {
  const rows = originalOf(entry).triples.map(([h, t, r, evidence], i) => {
    const carried = entry.removed && !entry.removed.includes(i) ? [entry.map[h], entry.map[t], r] : undefined;
    return { before: [h, t, r], after: data.documents ? carried : entry.added?.[0], evidence };
  });
  if (data.documents) rows.push(...(entry.added ?? []).map((after) => ({ after, evidence: [] })));
  return rows.map((row, index) => ({ ...row, index, outcome: entry.outcomes?.[index] }));
}

/** What the address calls each triple of an entry. Entities may share a name, so a repeat is numbered. */
function tripleNames(entry) {
  const seen = new Map();
  return triplesOf(entry).map(({ before, after }) => {
    const [head, tail, relation] = before ?? after;
    const { names } = before ? originalOf(entry) : entry;
    const name = [strings[names[head]], relation, strings[names[tail]]].join(" ").toWellFormed();
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return seen.get(name) > 1 ? `${name} (${seen.get(name)})` : name;
  });
}

function tripleTable(entry, rows) {
  const lines = rows.map((row) => tripleRow(entry, row));
  return table("triples sides", [data.documents && "Sent.", ...sideNames(entry)], lines);
}

function tripleRow(entry, { before, after, evidence, outcome, index }) {
  const coloured = colouredIn(entry);
  const why = "The dataset's judge did not find this triple in the text. It may need knowledge of the old names.";
  const notes = [
    entry.unsupported?.includes(index) && element("span", { class: "tag warning", title: why }, "unsupported"),
    outcome?.changed === false && tag("unchanged", "neutral"),
  ];
  const cell = (triple, side, absent) => {
    if (!triple) return element("td", {}, quiet(absent));
    const { names } = side ? entry : originalOf(entry);
    const name = (entity) => named(strings[names[entity]], side ? entity : (entry.map?.[entity] ?? entity), coloured);
    return element(
      "td",
      {},
      outcome && tick(outcome.right[side]),
      [name(triple[0]), " ", relationName(triple[2]), " ", name(triple[1])],
      side === 1 && notes,
      outcome && instead(outcome, side),
    );
  };
  return element(
    "tr",
    { tabindex: 0, "data-triple": index, class: isLost(outcome) ? "lost" : "" },
    element("th", { scope: "row", title: "Evidence sentences" }, evidence.join(" ")),
    cell(before, 0, "not in the original"),
    !entry.reject && cell(after, 1, "removed by clean-up"),
  );
}

function tick(right) {
  const [kind, sign, meaning] = right ? ["good", "✓", "The model found it"] : ["bad", "✗", "The model missed it"];
  return element("span", { class: `tick ${kind}`, role: "img", "aria-label": meaning, title: meaning }, sign);
}

function answer([head, relation, tail, kind]) {
  const note = { old: data.documents ? "old names" : "old label", unmatched: "matches nothing", lost: "lost" }[kind];
  return [
    data.documents
      ? element("span", { dir: "auto" }, head, " ", relationName(relation), " ", tail)
      : relationName(relation),
    note && tag(note, { old: "old", lost: "bad" }[kind] ?? "neutral"),
  ];
}

/** What the model said about the two entities of a triple that it missed. */
function instead({ right, said }, side) {
  if (right[side]) return null;
  const lines = said[side].map((one) => ["It said ", answer(one)]);
  if (!lines.length && right[1 - side])
    lines.push(data.documents ? "It said nothing in its place" : "It gave no label");
  return lines.map((line) => element("div", { class: "instead" }, line));
}

function wrongAnswers(entry, filters) {
  const sides = wrongIn(entry, filters);
  if (!sides.flat().length) return null;
  const list = (side) => (side.length ? side.map((one) => element("div", {}, answer(one))) : quiet("None."));
  const cells = sides.map((side) => element("td", {}, list(side)));
  const row = element("tr", {}, element("th", {}), cells);
  const title = filters.answer ? "Wrong answers that the filters find" : "Answers that are not among the labels";
  return section(title, table("wrong sides", ["", ...sideNames(entry)], [row]));
}

function replacements(entry) {
  const coloured = colouredIn(entry);
  const rows = entry.replacements.map(([entity, ...numbers]) => {
    const [before, after, source, reason] = numbers.map((number) => strings[number]);
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, originalOf(entry).types[entry.map.indexOf(entity)]),
      element("td", {}, named(before, entity, coloured), " → ", named(after, entity, coloured)),
      element("td", {}, reason, source && element("div", { class: "quiet" }, `From ${source}`)),
    );
  });
  return section("Replacements", table("replacements", ["", "Names", "Why"], rows));
}

function facts(...pairs) {
  const given = pairs.filter(([, text]) => text);
  return element(
    "dl",
    { class: "facts" },
    given.map(([name, text]) => [element("dt", {}, name), element("dd", { dir: "auto" }, text)]),
  );
}

function reasoning(entry) {
  const [term, replacement, steps] = [entry.causal_term, entry.new_term, entry.reasoning].map(
    (number) => strings[number],
  );
  const list = facts(["Causal term", term], ["New term", replacement], ["Reasoning", steps]);
  return list.children.length > 0 && section("How it was made", list);
}

function rejection({ reason, relation, ...numbers }) {
  const [why, attempt, reply] = [numbers.detail, numbers.attempt, numbers.reply].map((number) => strings[number]);
  return section(
    "Why it was rejected",
    facts(
      ["Reason", reason],
      ["Detail", why],
      ["Attempt", attempt],
      ["Intended label", relation],
      ["Model's reply", reply],
    ),
  );
}

/** Light up one triple's mentions and evidence, and quote its sentences under it. Without an index, none is lit. */
function chooseTriple(pane, entry, index) {
  pane.querySelector(".excerpt")?.remove();
  for (const node of pane.querySelectorAll(".lit")) node.classList.remove("lit");
  const line = [...pane.querySelectorAll("[data-triple]")].find(({ dataset }) => dataset.triple === index);
  if (!line) return;
  const row = triplesOf(entry)[index];
  const marks = marksOf(entry, row);
  line.classList.add("lit");
  if (data.documents) {
    const shown = keySentences(entry, row);
    const others = row.evidence.filter((s) => !shown.includes(s));
    const note = others.length > 0 && quiet(`More evidence is shaded in the text: sentence ${others.join(", ")}.`);
    const cell = element("td", { colspan: line.children.length }, sideBySide(entry, shown), note);
    line.after(element("tr", { class: "excerpt" }, cell));
    if (line.offsetHeight + cell.offsetHeight > 0.9 * innerHeight)
      cell.firstChild.replaceWith(sideBySide(entry, shown, marks));
  }
  for (const mention of pane.querySelectorAll(".texts .entity")) {
    const side = mention.closest("td").cellIndex - 1;
    mention.classList.toggle("lit", marks[side].includes(Number(mention.dataset.entity)));
  }
  for (const s of row.evidence) pane.querySelector(`#text [data-sentence="${s}"]`).classList.add("lit");
}
