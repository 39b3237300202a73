// The pairs, and finding some among them.

const data = JSON.parse(document.getElementById("data").textContent);
const { strings, originals, entries } = data;
const relationNames = new Map(Object.entries(data.names));

const originalOf = (entry) => originals[entry.original];
const isCounted = (outcome) => Boolean(outcome?.right[0] && outcome.counts);
const isLost = (outcome) => isCounted(outcome) && !outcome.right[1];

/** The outcomes that count towards the headline, of one relation if it is given. */
const countedIn = (entry, relation) =>
  entry.outcomes?.filter((outcome) => isCounted(outcome) && (!relation || outcome.relation === relation)) ?? [];

/** The filters that choose among wrong answers, with the kinds that each takes and what it calls one. */
const WRONG_ANSWER_FILTERS = new Map([
  ["wrong", { kinds: ["old", "unmatched", "extra"], noun: "wrong answer" }],
  ["old", { kinds: ["old"], noun: "memorised answer" }],
  ["extra", { kinds: ["extra"], noun: "extra answer" }],
  ["unmatched", { kinds: ["unmatched"], noun: "unmatched answer" }],
]);

/** Each side's wrong answers that pass the filters. */
function wrongIn(entry, { answer, relation }) {
  const { kinds } = WRONG_ANSWER_FILTERS.get(answer || "wrong") ?? { kinds: [] };
  const passes = ([, , , kind, id]) => kinds.includes(kind) && (!relation || id === relation);
  return (entry.wrong ?? []).map((side) => side.filter(passes));
}

let foldedStrings;
const searchTexts = new Map();

/** Every third item of a sentence is an entity, not a string. */
const foldedSentence = (pieces = []) => pieces.map((piece, i) => (i % 3 < 2 ? foldedStrings[piece] : "")).join("");

/** All that an original or an entry can be found by, as one string that is made when it is first needed. */
function searchText(item) {
  if (!searchTexts.has(item)) {
    foldedStrings ??= strings.map(folded);
    const { title, id, reasoning, reject, replacements = [], text = [], wrong = [] } = item;
    const others = [title, id, reasoning, reject?.detail, reject?.attempt, ...replacements.flatMap((r) => r.slice(1))];
    const answers = wrong.flat().map(([head, word, tail]) => `${head} ${relationNames.get(word) ?? word} ${tail}`);
    const words = [...others.map((n) => foldedStrings[n]), ...[reject?.reason ?? "", ...answers].map(folded)];
    // A phrase may run from one sentence into the next, but from nothing else.
    searchTexts.set(item, [text.map(foldedSentence).join("\n"), ...words].join("\0"));
  }
  return searchTexts.get(item);
}

/** How well an entry fits a search: as its title, in its title, as a phrase, term by term, or not at all (0). */
function relevance(entry, search) {
  const found = fit(search, [searchText(originalOf(entry)), searchText(entry)]);
  if (found < 2) return found;
  const titles = [originalOf(entry).title, entry.title, entry.id].filter((title) => title !== undefined);
  if (titles.some((title) => strings[title] === search.exact)) return 5;
  if (titles.some((title) => foldedStrings[title].match(search.phrase)?.[0] === foldedStrings[title])) return 4;
  return occurs(search.phrase, foldedStrings[titles[0]]) ? 3 : 2;
}

/** The numbers of the few sentences that fit a search best. */
function sentencesFound(entry, search) {
  const scores = originalOf(entry).text.map((pieces, s) => {
    const texts = [pieces, entry.text?.[s]].map(foldedSentence);
    const isThere = (pattern) => texts.some((text) => occurs(pattern, text));
    return isThere(search.phrase) ? Infinity : search.terms.filter(isThere).length;
  });
  const best = Math.max(...scores, 1);
  return [...scores.keys()].filter((s) => scores[s] === best).slice(0, 2);
}

function hasRelation(entry, relation) {
  const isIt = (triple) => triple[2] === relation;
  return originalOf(entry).triples.some(isIt) || entry.added?.some(isIt) || entry.reject?.relation === relation;
}

function hasType(entry, type) {
  const { types } = originalOf(entry);
  if (!data.documents) return types.includes(type);
  return types.some((found, entity) => found === type && entry.replaced?.includes(entry.map[entity]));
}

function hasOutcome({ reject }, outcome) {
  return reject ? outcome === "rejected" || outcome === `reason:${reject.reason}` : outcome === "kept";
}

/** `split` is a split's name, or that and one of its variants, as in "train:2". */
const isInSplit = (entry, split) =>
  [originalOf(entry).split, `${originalOf(entry).split}:${entry.variant}`].includes(split);

/** A relation means the wrong answers' own, when those are what is looked for, and otherwise the labels'. */
function hasAnswerAndRelation(entry, { answer, relation }) {
  if (WRONG_ANSWER_FILTERS.has(answer)) return wrongIn(entry, { answer, relation }).flat().length > 0;
  if (relation && !hasRelation(entry, relation)) return false;
  if (!answer) return true;
  if (answer === "failed") return Boolean(entry.failed);
  const counted = countedIn(entry, relation);
  return answer === "kept" ? counted.length > 0 && !counted.some(isLost) : counted.some(isLost);
}

/** The entries that pass the filters: the best fit to the search first, then those with the most mistakes. */
function find(filters) {
  const { split, relation, type, outcome, answer } = filters;
  const search = searchFor(filters.search);
  const mistakes = (entry) => {
    if (WRONG_ANSWER_FILTERS.has(answer)) return wrongIn(entry, filters).flat().length;
    return entry.outcomes ? countedIn(entry, relation).filter(isLost).length : -1;
  };
  return entries
    .filter(
      (entry) =>
        (!split || isInSplit(entry, split)) &&
        (!outcome || hasOutcome(entry, outcome)) &&
        hasAnswerAndRelation(entry, filters) &&
        (!type || hasType(entry, type)),
    )
    .map((entry) => ({ entry, fit: search ? relevance(entry, search) : 1, mistakes: mistakes(entry) }))
    .filter(({ fit }) => fit > 0)
    .sort((a, b) => b.fit - a.fit || b.mistakes - a.mistakes)
    .map(({ entry }) => entry);
}
