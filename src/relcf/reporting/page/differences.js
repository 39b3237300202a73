// Which words two versions of a text do not share.

/** A text as words and spaces. Han, kana and punctuation go by the character. */
const wordUnits = (text) =>
  (text.match(/[^\s\p{P}\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]+|\s+|./gsu) ?? []).map((text) => ({ text }));

/** The units, spaces aside, that lie outside a longest common subsequence of the two sentences. */
function differences(...sentences) {
  const [left, right] = sentences.map((sentence) => sentence.filter((unit) => unit.text.trim()));
  const common = Array.from({ length: left.length + 1 }, () => new Uint16Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      const same = left[i].text === right[j].text;
      common[i][j] = same ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const different = new Set([...left, ...right]);
  for (let i = 0, j = 0; i < left.length && j < right.length;) {
    if (left[i].text === right[j].text) [left[i++], right[j++]].forEach((unit) => different.delete(unit));
    else if (common[i + 1][j] >= common[i][j + 1]) i++;
    else j++;
  }
  return different;
}
