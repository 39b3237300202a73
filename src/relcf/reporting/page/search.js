// What a typed search means, and marking what it found.

const PLAIN_LETTERS = { Ø: "O", Ł: "L", Đ: "D" };

/** Case, accents and typography aside, so that "zurich" finds "Zürich", and a hyphen finds any dash. */
function folded(text) {
  // Most strings are plain ASCII, and the first search folds them all.
  if (!/[^ -_a-~]/.test(text)) return text.toUpperCase();
  return text
    .replace(/[‘’‚‛ʻʼ′`´]/g, "'")
    .replace(/[“”„‟«»″]/g, '"')
    .normalize("NFKD")
    .toUpperCase()
    .replace(/[\u0300-\u036f\p{Cf}]/gu, "")
    .replace(/[\p{Pd}−]/gu, "-")
    .replace(/[ØŁĐ]/g, (letter) => PLAIN_LETTERS[letter]);
}

const GAP = /[\s"_-]/;
const LONGEST_PATTERN = 500;

/** Folded text as a pattern. Tokenising puts spaces round punctuation, and with `loosely` they may be anywhere. */
function patternOf(text, loosely = false) {
  const isLetter = (character) => /[\p{L}\p{N}]/u.test(character);
  const characters = [...text].slice(0, LONGEST_PATTERN);
  const places = [...characters.keys()].filter((i) => !GAP.test(characters[i]));
  // A search for nothing but dashes or quotes means just those.
  if (!places.length) return new RegExp(characters.join(""), "g");
  const parts = places.map((at, i) => {
    const literal = characters[at].replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
    if (i === 0) return literal;
    if (loosely || !isLetter(characters[at]) || !isLetter(characters[places[i - 1]])) return `${GAP.source}*${literal}`;
    return places[i - 1] < at - 1 ? `${GAP.source}+${literal}` : literal;
  });
  return new RegExp(parts.join(""), "g");
}

/** Null if nothing was typed. `phrase` is the whole search, and `terms` are its words and what it has in quotes. */
function searchFor(typed = "") {
  const exact = typed.replace(/<\/?e[12]>/g, "").trim();
  const plain = folded(exact).trim();
  if (!plain) return null;
  // A phrase whose closing quote is not yet typed is a phrase already.
  const given = plain.match(/"[^"]+"?|[^\s"]+/g) ?? [];
  const terms = given.filter((term) => [...term].some((character) => !GAP.test(character)));
  return {
    exact,
    phrase: patternOf(plain, terms.length > 1 && !plain.includes('"')),
    terms: (terms.length ? terms : [plain]).map((term) => patternOf(term)),
  };
}

const occurs = (pattern, text) => text.search(pattern) >= 0;

/** How well folded texts fit a search: as a phrase (2), term by term (1), or not at all (0). */
function fit({ phrase, terms }, texts) {
  const isThere = (pattern) => texts.some((text) => occurs(pattern, text));
  return isThere(phrase) ? 2 : Number(terms.every(isThere));
}

/** Where the patterns occur in an element, whatever marks lie in between. */
function rangesIn(block, patterns) {
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  const sources = [];
  let text = "";
  while (walker.nextNode()) {
    const node = walker.currentNode;
    for (const { 0: character, index } of node.data.matchAll(/./gsu)) {
      text += folded(character);
      while (sources.length < text.length) sources.push({ node, start: index, end: index + character.length });
    }
  }
  return patterns.flatMap((pattern) =>
    [...text.matchAll(pattern)].map(({ 0: match, index }) => {
      const range = new Range();
      range.setStart(sources[index].node, sources[index].start);
      const last = sources[index + match.length - 1];
      range.setEnd(last.node, last.end);
      return range;
    }),
  );
}

/** Highlight a search in each of `roots`: the phrase where it has that, or else the terms. `name` is the style's. */
function highlight(name, search, roots) {
  const ranges = (search ? [...roots] : []).flatMap((root) => {
    const blocks = [...root.querySelectorAll("h2, h3, b, dd, td:not(:has(td)), .searched")];
    const found = (patterns) => blocks.flatMap((block) => rangesIn(block, patterns));
    const phrases = found([search.phrase]);
    return phrases.length ? phrases : found(search.terms);
  });
  CSS.highlights?.set(name, new Highlight(...ranges));
}
