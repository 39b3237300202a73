// An original and its counterfactual, sentence by sentence, with the differences marked.

/** The entities that get a colour: a document's replaced ones, or both of a sentence's. */
const colouredIn = (entry) => new Set(data.documents ? entry.replaced : [0, 1]);

/** An entity's name. `entity` is its index in the counterfactual, so both sides share a colour. */
function named(text, entity, coloured) {
  if (!coloured.has(entity)) return element("span", { class: "entity", "data-entity": entity }, text);
  const hue = (200 + 137.5 * [...coloured].indexOf(entity)) % 360;
  return element("mark", { class: "entity", "data-entity": entity, style: `--hue: ${hue}` }, text);
}

/** A sentence as mentions, words and spaces. */
function units(pieces = [], map) {
  return pieces.flatMap((piece, i) => {
    if (i % 3 === 0) return wordUnits(strings[piece]);
    return i % 3 === 1 ? [{ text: strings[piece], entity: map ? map[pieces[i + 1]] : pieces[i + 1] }] : [];
  });
}

/** One sentence. Changed words next to each other go in one `del` or `ins`. */
function marked(sentence, different, tag, coloured) {
  const cell = element("td", { dir: "auto" });
  const isChangedWord = (unit) => different.has(unit) && unit.entity === undefined;
  let run = null;
  sentence.forEach((unit, i) => {
    if (isChangedWord(unit) || (run && !unit.text.trim() && isChangedWord(sentence[i + 1]))) {
      run ??= cell.appendChild(element(tag, {}));
      return run.append(unit.text);
    }
    run = null;
    if (unit.entity === undefined) return cell.append(unit.text);
    const name = named(unit.text, unit.entity, coloured);
    if (!data.documents) name.dataset.role = `e${unit.entity + 1}`;
    cell.append(different.has(unit) && !(data.documents && coloured.has(unit.entity)) ? element(tag, {}, name) : name);
  });
  return cell;
}

const sideNames = (entry) => (entry.reject ? ["Original"] : ["Original", "Counterfactual"]);

/** A sentence cut down to a few words round the mentions of these entities. */
function around(sentence, entities) {
  const isNear = (i) => sentence.slice(Math.max(i - 10, 0), i + 11).some((unit) => entities.includes(unit.entity));
  return sentence.flatMap((unit, i) => (isNear(i) ? [unit] : i === 0 || isNear(i - 1) ? [{ text: " … " }] : []));
}

/** The sentences with these numbers, or all of them. With each side's `marks`, only the words round those. */
function sideBySide(entry, numbers, marks) {
  const original = originalOf(entry);
  const coloured = colouredIn(entry);
  numbers ??= [...Array(Math.max(original.text.length, entry.text?.length ?? 0)).keys()];
  const rows = numbers.map((s) => {
    const [left, right] = [units(original.text[s], entry.map), units(entry.text?.[s])];
    const different = entry.reject ? new Set() : differences(left, right);
    return element(
      "tr",
      { "data-sentence": s },
      element("th", { scope: "row" }, data.documents && s),
      marked(marks ? around(left, marks[0]) : left, different, "del", coloured),
      !entry.reject && marked(marks ? around(right, marks[1]) : right, different, "ins", coloured),
    );
  });
  return table("texts sides", ["", ...sideNames(entry)], rows);
}

/** The marks that stand for a triple's head and tail in each side's text, in the numbering of `named`. */
function marksOf(entry, { before, after }) {
  const original = originalOf(entry);
  const ends = (triple, passage) => (triple || []).slice(0, 2).map((entity) => passage.within[entity] ?? entity);
  return [ends(before, original).map((entity) => entry.map?.[entity] ?? entity), ends(after, entry)];
}

/** The one or two sentences that best show a triple: its head and tail close together, in its evidence if possible. */
function keySentences(entry, { before, after, evidence }) {
  const [passage, triple] = before ? [originalOf(entry), before] : [entry, after];
  const [heads, tails] = triple.slice(0, 2).map((entity) => {
    const isIt = (piece, i) => i % 3 === 2 && piece === (passage.within[entity] ?? entity);
    return passage.text.flatMap((pieces, s) => (pieces.some(isIt) ? [s] : []));
  });
  const cost = ([a, b]) => Math.abs(a - b) + passage.text.length * (!evidence.includes(a) + !evidence.includes(b));
  const [best] = heads.flatMap((a) => tails.map((b) => [a, b])).sort((x, y) => cost(x) - cost(y));
  return [...new Set(best)].sort((a, b) => a - b);
}
