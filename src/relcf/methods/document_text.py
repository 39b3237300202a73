"""A document as one readable string: the `text` column."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, chain

from relcf.records import UNSPACED, Document

_CLITICS = [f"{mark}{rest}" for mark in "'’" for rest in ("s", "S", "re", "ve", "ll", "d", "m")] + ["n't", "n’t"]
_CLOSING = frozenset([*",.;:!?%)]}”’»…،؛؟।", "...", "''", *_CLITICS])
_TRAILING = _CLOSING | {"'"}
_OPENING = frozenset([*"([{“‘«$£€¥#¿¡", "``"])
_JOINING = frozenset("-/–")
_PUNCTUATION = _CLOSING | _OPENING | _JOINING | {'"', "'"}
_UNSPACED = re.compile(f"[{UNSPACED}]")


def document_text(document: Document, original: Document | None = None) -> str:
    """The source's raw text, or else the tokens joined. A counterfactual's follows its `original`'s raw spacing."""
    if document.text is not None:
        return document.text
    if original is not None and original.text is not None:
        return _spaced_like(document, original, original.text)
    return _joined(list(filter(None, map(detokenize, document.sentences))))


def detokenize(tokens: Sequence[str]) -> str:
    """One sentence's tokens as people write them. Tokens that are only whitespace are left out."""
    words = [word for token in tokens if (word := token.strip())]
    return "".join(map(str.__add__, _gaps(words), words))


def _joined(sentences: Sequence[str]) -> str:
    return "".join(map(str.__add__, _script_gaps(sentences), sentences))


def _script_gaps(words: Sequence[str]) -> list[str]:
    """What stands before each word: a space, except at the start and beside a script that has no spaces."""
    gaps = [" " if i else "" for i in range(len(words))]
    if _UNSPACED.search("".join(words)):
        for i in range(1, len(words)):
            if _UNSPACED.match(words[i - 1][-1:]) or _UNSPACED.match(words[i]):
                gaps[i] = ""
    return gaps


def _gaps(words: Sequence[str]) -> list[str]:
    """What stands before each word of a sentence, by its script and its punctuation."""
    gaps, open_quotes = [*_script_gaps(words), ""], set[str]()
    marks = [(i, word) for i, word in enumerate(words) if word in _PUNCTUATION]
    apostrophes = [i for i, word in marks if word == "'"]
    possessives = {i for i in apostrophes if i and words[i - 1].endswith("s")}
    if len(apostrophes) % 2 == 0 and len(possessives) < len(apostrophes):
        possessives.clear()  # They pair up, so they are quotation marks.
    for i, word in marks:
        before, after = words[i - 1] if i else "", words[i + 1] if i + 1 < len(words) else ""
        if word in _JOINING:
            # An en dash joins the two years of a range, and is a dash anywhere else.
            is_a_range = (before + after).isdigit() and len(before) == len(after)
            if is_a_range if word == "–" else before[-1:].isalnum() and after[:1].isalnum():
                gaps[i] = gaps[i + 1] = ""
        elif word in _CLOSING or word in open_quotes or not after or i in possessives:
            gaps[i] = ""
            open_quotes.discard(word)
        else:
            gaps[i + 1] = ""
            if word not in _OPENING:
                open_quotes.add(word)
    return gaps[:-1]


def _spaced_like(document: Document, original: Document, text: str) -> str:
    old, new = ([word.strip() for word in chain(*side.sentences)] for side in (original, document))
    was, gaps = _gaps_in(text, old), [*_gaps(new), ""]
    settled = -1  # The place after the last change, whose gap that change has chosen.
    for change, i, i_end, j, j_end in _alignment(original, document):
        if change == "equal":
            skip = j == settled
            gaps[j + skip : j_end] = was[i + skip : i_end]
        elif change == "insert":
            # The old gap goes before a new article, and after a new possessive.
            gaps[j_end if new[j] in _TRAILING else j], settled = was[i], j_end
        elif change == "delete":
            gaps[j], settled = was[i_end if old[i] in _TRAILING else i], j
        else:
            gaps[j] = was[i]
    gaps[-1] = was[-1]
    starts = [0, *accumulate(map(len, document.sentences))]
    old_names = {mention.name for entity in original.entities for mention in entity}
    for mention in (mention for entity in document.entities for mention in entity if mention.name not in old_names):
        # A new name keeps the spacing of the text that it came from.
        if "".join(mention.name.split()) == "".join(words := document.words(mention)):
            first = starts[mention.sentence] + mention.start
            gaps[first + 1 : first + len(words)] = _gaps_in(mention.name, words)[1:-1]
    return "".join(map(str.__add__, gaps, [*new, ""]))


def _alignment(original: Document, document: Document) -> Iterator[tuple[str, int, int, int, int]]:
    """difflib's opcodes over all the words. It compares one sentence at a time, if the two have equally many."""
    sides = [original.sentences, document.sentences]
    if len(original.sentences) != len(document.sentences):
        sides = [(tuple(chain(*sentences)),) for sentences in sides]
    i = j = 0
    for old, new in zip(*sides, strict=True):
        for change, a, a_end, b, b_end in SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes():
            yield change, i + a, i + a_end, j + b, j + b_end
        i, j = i + len(old), j + len(new)


def _gaps_in(text: str, words: Sequence[str]) -> list[str]:
    """The whitespace before each of the words that make up `text`, and after the last."""
    gaps, end = [], 0
    for word in words:
        start = text.index(word.strip()[:1], end)
        gaps.append(text[end:start])
        end = start + len(word)
        if not (word.strip() and text.startswith(word, start)):  # A document's words are its text only spaces aside.
            found = re.compile(r"\s*".join(map(re.escape, "".join(word.split())))).match(text, start)
            assert found
            end = found.end()
    return [*gaps, text[end:]]
