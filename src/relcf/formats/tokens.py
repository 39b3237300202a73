"""Cutting text into words and sentences without cutting a mention, and putting words back together."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, pairwise
from unicodedata import normalize

from relcf.errors import quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.records import UNSPACED, Document, Entity, InvalidRecord, Mention, Sentence, join_words

Offsets = tuple[int, int]

# The Penn Treebank's escapes, which TACRED and SciERC use.
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
# Tokens do not say where the spaces were, so an export adds the text. Other readers ignore the field.
UNTOKENIZED = "untokenized"

_MARK = r"\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e00-\u0eff\u200c\u200d"
_IDEOGRAPH = r"\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"(?:[^\W{_IDEOGRAPH}]|[{_MARK}])+"
_WORD = re.compile(
    r"(?:[A-Za-z]\.){2,}|(?:al|approx|ca|cf|Dr|Fig|Mr|Mrs|Ms|Prof|St|vs)\."  # abbreviations
    rf"|{_LETTERS}(?:(?:[-'’]|(?<=\d)[.,](?=\d)){_LETTERS})*"  # words, with hyphens and decimal points
    r"|\S"
)
_INSIDE_A_WORD = re.compile(rf"[^\W{UNSPACED}]{{2}}")
_ALREADY_CUT = re.compile(r"\s(?:[.!?]|'')\Z")


def word_offsets(text: str, mentions: Iterable[Offsets]) -> list[Offsets]:
    """Where each word starts and ends. Text that has been tokenised before is cut at its spaces alone."""
    pattern = re.compile(r"\S+") if _ALREADY_CUT.search(text[-3:]) else _WORD
    cuts = sorted({0, len(text), *(edge for mention in mentions for edge in mention)})
    return [word.span() for start, end in pairwise(cuts) for word in pattern.finditer(text, start, end)]


def covered_words(words: Sequence[Offsets], start: int, end: int) -> Offsets:
    """The words that lie within the characters `start` to `end`."""
    return bisect_left(words, start, key=lambda word: word[0]), bisect_right(words, end, key=lambda word: word[1])


def sentence_starts(
    text: str, words: Sequence[Offsets], mentions: Iterable[Offsets], breaks: Collection[int] = ()
) -> list[int]:
    """The first word of each sentence. A line break ends a sentence too, and nothing does inside a mention.

    `breaks` are the characters at which the source itself starts one.
    """
    inside = {word for start, end in mentions for word in range(start + 1, end)}
    starts = [0]
    for i, ((last_start, last_end), (start, end)) in enumerate(pairwise(words), 1):
        last, gap, word = text[last_start:last_end], text[last_end:start], text[start:end]
        # "p53" and "mRNA" can open a sentence; the "coli" of "E. coli" cannot.
        full_stop = last in ".!?" and gap and not (word.isalpha() and word.islower())
        if i not in inside and (full_stop or last in "。！？" or "\n" in gap or start in breaks):
            starts.append(i)
    return starts


def joined_offsets(words: Sequence[str], start: int, end: int) -> Offsets:
    """The characters that `words[start:end]` take up in `join_words(words)`."""
    return len(join_words(words[: start + 1])) - len(words[start]), len(join_words(words[:end]))


def unescape(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(BRACKETS.get(word, word) for word in words)


def trimmed(text: str, start: int, end: int, path: str) -> Offsets:
    """A span of characters, less the spaces at its ends."""
    if not 0 <= start < end <= len(text):
        raise InvalidRecord(path, f"[{start}, {end}] is empty or out of range: the text has {len(text)} characters")
    if (found := text[start:end]).isspace():
        raise InvalidRecord(path, "the entity holds nothing but spaces")
    return end - len(found.lstrip()), start + len(found.rstrip())


def split_sentences(words: Sequence[str], starts: Sequence[int]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(words[start:end]) for start, end in pairwise([*starts, len(words)]))


def make_entity(mentions: Sequence[tuple[str, int, int, str]], starts: Sequence[int]) -> Entity:
    """An entity from names, word offsets through the document, and types. An untyped mention takes the first type."""
    shared, entity = next((type for *_, type in mentions if type), ""), []
    for name, start, end, type in mentions:
        sentence = bisect_right(starts, start) - 1
        entity.append(Mention(name, sentence, start - starts[sentence], end - starts[sentence], type or shared))
    return tuple(entity)


def tokenize(sentence: Sentence) -> tuple[list[str], list[Offsets]]:
    """The words, and which of them are the head and the tail."""
    mentions = [(span.start, span.end) for span in (sentence.head, sentence.tail)]
    words = word_offsets(sentence.text, mentions)
    return [sentence.text[start:end] for start, end in words], [covered_words(words, *mention) for mention in mentions]


def spells(name: str, found: str | Sequence[str]) -> bool:
    """Spaces and letter case aside: many corpora lower-case their tokens or their names, but not both."""
    words = found.split() if isinstance(found, str) else found
    return bool(name) and "".join(unescape(name.split())).casefold() == "".join(unescape(words)).casefold()


def is_same_name(name: str, found: str) -> bool:
    """Spaces and Unicode form aside."""
    return normalize("NFC", "".join(name.split())) == normalize("NFC", "".join(found.split()))


def cuts_a_word(text: str, start: int, end: int) -> bool:
    return any(edge and _INSIDE_A_WORD.match(text, edge - 1) for edge in (start, end))


def occurrences(name: str, text: str) -> list[Offsets]:
    """Where a name stands as whole words or, if it never does, where it stands inside others. Any space will do."""
    pattern = r"\s+".join(map(re.escape, name.split()))
    spans = [found.span() for found in re.finditer(pattern, text)] if pattern else []
    return [span for span in spans if not cuts_a_word(text, *span)] or spans


def token_offsets(document: Document) -> tuple[str, list[list[Offsets]]]:
    """The document's text, or else its tokens joined, and where each token of each sentence stands in it."""
    text = document.text or join_words(chain(*document.sentences))
    visible = [found.start() for found in re.finditer(r"\S", text)] + [len(text)]
    sentences, at = list[list[Offsets]](), 0
    for words in document.sentences:
        sentences.append([])
        for length in (len("".join(word.split())) for word in words):
            # A token of nothing but spaces is empty, and stands where the next one starts.
            sentences[-1].append((visible[at], visible[at + length - 1] + 1 if length else visible[at]))
            at += length
    return text, sentences


def compare_name(name: str, text: str, span: Offsets, path: str, context: Context) -> None:
    """Warn of a span that is not the entity's name or, where there is no name to go by, that cuts a word."""
    kind, found = "span misses its text", text[span[0] : span[1]]
    if name and not spells(name, found):
        context.warn(kind, f"the name is {quoted(name)}, but the span holds {quoted(found)}", field=path)
    elif not name and cuts_a_word(text, *span):
        context.warn(kind, f"{quoted(found)} is part of a word. Offsets count characters, end exclusive", field=path)


class TokenizedText:
    """A record's tokens, and the text that they make: its `untokenized` field, or else the tokens joined."""

    def __init__(self, row: Field, context: Context) -> None:
        written = row.get("token", "tokens").words()
        self.words = unescape(written)
        context.require_within(words=len(self.words))
        text = row.get(UNTOKENIZED).text("")
        self._offsets = _align(written, text) if text else None
        if text and self._offsets is None:
            context.warn("text differs from tokens", "the tokens were used", field=UNTOKENIZED)
        self.text = text if self._offsets else join_words(self.words)

    def characters(self, start: int, end: int, path: str, written: list[int]) -> Offsets:
        if not 0 <= start < end <= len(self.words):
            problem = f"{written} is empty or out of range: the sentence has {len(self.words)} tokens"
            hint = ". Offsets must count tokens, not characters" if len(self.words) + 1 < end <= len(self.text) else ""
            raise InvalidRecord(path, problem + hint)
        if self._offsets:
            return trimmed(self.text, self._offsets[start][0], self._offsets[end - 1][1], path)
        return trimmed(self.text, *joined_offsets(self.words, start, end), path)


def _align(words: Sequence[str], text: str) -> list[Offsets] | None:
    """Where each word, escaped or not, stands in `text`, if the words are all that it holds."""
    offsets, at = [], 0
    for word in words:
        while text[at : at + 1].isspace():
            at += 1
        word = word if text.startswith(word, at) else BRACKETS.get(word, word)
        if not text.startswith(word, at):
            return None
        offsets.append((at, at := at + len(word)))
    return None if text[at:].strip() else offsets
