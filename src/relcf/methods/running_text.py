"""A document as the running text that the renamer reads, and the renamer's edits as the document's words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain, pairwise

from relcf.methods.document_text import document_text
from relcf.methods.edit import WordEdit, WordSpan, edited
from relcf.records import UNSPACED, Document, Entity
from relcf.renaming.rewrite import Edit, Spliced
from relcf.renaming.text import Mention

_CHARACTER_OR_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")


class RunningText:
    """`string` is the source's raw text or else the words as people write them, and `mentions` are each entity's."""

    def __init__(self, document: Document, string: str | None = None) -> None:
        self.document = document
        self.string = string or document_text(document)
        self._words = [(s, w) for s, words in enumerate(document.sentences) for w in range(len(words))]
        self._starts, self._ends = _offsets(self.string, chain.from_iterable(document.sentences))
        firsts = [0, *accumulate(map(len, document.sentences))]
        self.mentions = [
            [self._characters(firsts[m.sentence] + m.start, firsts[m.sentence] + m.end, m.type) for m in entity]
            for entity in document.entities
        ]

    def _characters(self, first: int, stop: int, entity_type: str) -> Mention:
        start = self._starts[first]
        return Mention(start, start + len(self.string[start : self._ends[stop - 1]].rstrip()), entity_type)

    def after(self, spliced: Spliced) -> tuple[tuple[tuple[str, ...], ...], tuple[Entity, ...]]:
        """The sentences and entities of the edited text. A name that had the text's spacing has it still."""
        sentences, entities = edited(self.document, self._word_edits(spliced.edits))
        respaced = list(entities)
        for e, m in self._spaced_as_in_the_text:
            if entities[e][m].name != self.document.entities[e][m].name:
                start, end, _ = spliced.moved(self.mentions[e][m])
                own = respaced[e]
                respaced[e] = (*own[:m], replace(own[m], name=spliced.text[start:end]), *own[m + 1 :])
        return sentences, tuple(respaced)

    @cached_property
    def _spaced_as_in_the_text(self) -> list[tuple[int, int]]:
        """The mentions whose names are not just their words with spaces between: "J.Th. van der Molen"."""
        return [
            (e, m)
            for e, entity in enumerate(self.document.entities)
            for m, (mention, (start, end, _)) in enumerate(zip(entity, self.mentions[e], strict=True))
            if mention.name == self.string[start:end] != " ".join(self.document.words(mention))
        ]

    def _word_edits(self, edits: Sequence[Edit]) -> Iterator[WordEdit]:
        """Edits that touch one word, as the two of "Franco-Prussian" may, become one."""
        groups: list[tuple[range, list[Edit]]] = []
        for edit in edits:
            words = range(bisect_right(self._ends, edit.start), bisect_left(self._starts, edit.end))
            if groups and words.start < groups[-1][0].stop:
                groups[-1] = range(groups[-1][0].start, max(words.stop, groups[-1][0].stop)), [*groups[-1][1], edit]
            else:
                groups.append((words, [edit]))
        for words, own in groups:
            yield from self._replacing(words, own) if words else [self._inserting(words.start, own[0])]

    def _replacing(self, words: range, edits: Sequence[Edit]) -> Iterator[WordEdit]:
        at = start = self._starts[words.start]
        new = ""
        for edit in edits:
            new += self.string[at : edit.start] + edit.new
            at = edit.end
        end = self._ends[words.stop - 1]
        new += self.string[at:end]
        # A corpus that has each Chinese character as a word gets the new ones so too.
        is_spelt_out = len(words) == end - start > 1
        new_words = tuple(_CHARACTER_OR_WORD.findall(new) if is_spelt_out else new.split())
        (first, place), (last, last_place) = self._words[words.start], self._words[words.stop - 1]
        for sentence in range(first, last + 1):  # An unannotated name may reach into the next sentence.
            stop = last_place + 1 if sentence == last else len(self.document.sentences[sentence])
            yield WordEdit(WordSpan(sentence, place, stop), new_words)
            place, new_words = 0, ()

    def _inserting(self, at: int, edit: Edit) -> WordEdit:
        """An article goes before a word, and a full stop after one."""
        is_before = edit.new.endswith(" ")
        sentence, place = self._words[at if is_before else at - 1]
        place += not is_before
        return WordEdit(WordSpan(sentence, place, place), (edit.new.strip(),))


def _offsets(string: str, words: Iterable[str]) -> tuple[list[int], list[int]]:
    """Where the words start and end in a string that holds them, spaces aside. A blank word is empty."""
    visible = [*map(re.Match.start, re.finditer(r"\S", string)), len(string)]
    counts = [0, *accumulate(len("".join(word.split())) for word in words)]
    starts = [visible[count] for count in counts[:-1]]
    return starts, [visible[stop - 1] + 1 if stop > first else visible[first] for first, stop in pairwise(counts)]
