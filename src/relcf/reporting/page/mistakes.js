// The lost triples and wrong answers of many pairs as one table, to read or to save.

const MISTAKES_AT_ONCE = 200;

/** The mistakes in these entries that pass the filters. Each has the answer in the form of an entry's `wrong`. */
function mistakesIn(found, filters) {
  const { answer, relation } = filters;
  return found.flatMap((entry) => {
    if (!entry.outcomes) return [];
    const name = (entity) => strings[entry.names[entity]];
    const rows = !answer || answer === "lost" ? triplesOf(entry) : [];
    const lost = rows
      .filter(({ outcome }) => isLost(outcome) && (!relation || outcome.relation === relation))
      .map(({ after: [head, tail, id] }) => ({ entry, side: 1, said: [name(head), id, name(tail), "lost", id] }));
    return [
      ...lost,
      ...wrongIn(entry, filters).flatMap((answers, side) => answers.map((said) => ({ entry, side, said }))),
    ];
  });
}

/** `open` is called with the entry whose title was chosen. */
function mistakeTable(mistakes, open) {
  const row = ({ entry, side, said }) =>
    element(
      "tr",
      {},
      element(
        "td",
        {},
        button(strings[originalOf(entry).title], () => open(entry)),
      ),
      element("td", {}, quiet(sideNames(entry)[side])),
      element("td", {}, answer(said)),
    );
  const shown = table("mistakes", [data.documents ? "Document" : "Sentence", "Side", "Answer"], []);
  const [body] = shown.tBodies;
  const addRows = () => {
    const rows = mistakes.slice(body.rows.length, body.rows.length + MISTAKES_AT_ONCE).map(row);
    body.append(...rows);
    more.textContent = `Show more: ${(mistakes.length - body.rows.length).toLocaleString("en")} left`;
    more.hidden = body.rows.length === mistakes.length;
    return rows[0];
  };
  const more = button("", () => focusInView(addRows().querySelector("button")));
  addRows();
  return [element("header", {}, element("h2", {}, plural(mistakes.length, "mistake"))), shown, more];
}

function saveMistakes(mistakes) {
  const rows = mistakes.map(({ entry, side, said: [head, relation, tail, kind, id] }) => [
    strings[originalOf(entry).title],
    sideNames(entry)[side].toLowerCase(),
    kind,
    head,
    relationNames.get(relation) ?? relation,
    tail,
    id ?? "",
  ]);
  // A spreadsheet, even one that splits at semicolons, would run such a cell as a formula.
  const cell = (text) => `"${text.replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@])/g, "$1'").replaceAll('"', '""')}"`;
  const heading = ["document", "side", "kind", "head", "relation", "tail", "relation_id"];
  const lines = [heading, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  // Without the byte order mark, Excel does not read it as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  element("a", { href, download: "mistakes.csv" }).click();
  URL.revokeObjectURL(href);
}
