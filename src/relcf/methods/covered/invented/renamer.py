"""Putting invented names into a document."""

import random
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple, Self

from relcf.methods.counterfactuals import Origin, Reject
from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.draft import Draft
from relcf.methods.covered.edit import SpanIndex, WordEdit, WordSpan, name_after
from relcf.methods.covered.english import gazetteer, grammar
from relcf.methods.covered.faults import Fault
from relcf.methods.covered.invented import lexicon
from relcf.methods.covered.invented.coining import Coined, Coiner, NameRequest
from relcf.methods.covered.invented.document import NamedDocument
from relcf.methods.covered.invented.doubts import is_doubtful, is_explained
from relcf.methods.covered.invented.parts import add_parts
from relcf.methods.covered.invented.phrases import Match, Part, capitals_of
from relcf.methods.covered.names import is_acronym, tokens
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.sampling import Sampler
from relcf.methods.covered.settings import GuardName
from relcf.methods.covered.swap import INVENTED
from relcf.methods.covered.target import IndexedDocument
from relcf.methods.covered.traces import traced
from relcf.records import UNSPACED, Document

_SPACED_OUT = re.compile(f"[{UNSPACED}] [{UNSPACED}]")


@dataclass(frozen=True)
class Inventor:
    """What inventing needs to know of a corpus: the language of its names, and its words, which new ones must avoid."""

    language: str
    words: frozenset[str]
    folded_words: frozenset[str]

    @classmethod
    def of(cls, documents: Iterable[Document], language: str) -> Self:
        lexicon.load()
        written, names = set[str](), set[str]()
        for document in documents:
            written.update(*document.sentences)
            names.update(mention.name.replace(" ", "") for entity in document.entities for mention in entity)
        words = frozenset(chain.from_iterable(map(tokens, written)))
        return cls(language, words, frozenset(word.casefold() for word in chain(words, names)))


class InventingSampler(Sampler):
    """Invents every name that it can. The `nodes`, which are of other types, then borrow theirs."""

    def __init__(
        self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, refusals: Counter[GuardName], inventor: Inventor
    ) -> None:
        super().__init__(cleaned, nodes, pool, refusals)
        self._renamer, self._blamed = (
            Renamer(self._original, inventor, pool.settings.min_affected, refusals),
            set[tuple[int, ...]](),
        )
        self._attempts *= 2

    def _new_draft(self, rng: random.Random) -> Draft:
        """A name that the text would still give away is kept, unless the document cannot do without it."""
        draft = self._renamed(rng)
        for entity in sorted(traced(draft)) if "leftovers" in self._pool.guards else ():
            if self._renamer.can_spare(entity, self._settings.min_affected):
                self._refusals["leftovers"] += 1
                self._renamer.leave([entity])
                draft = self._renamed(rng)
        return draft

    def _renamed(self, rng: random.Random) -> Draft:
        draft = Draft(self._original)
        draft.start_with(self._renamer.edits(rng), INVENTED)
        return draft

    def _reject(self, origin: Origin, fault: Fault) -> Reject:
        """A fault that comes twice is not the draw's bad luck, so its entities keep their names from then on."""
        if fault.entities in self._blamed:
            self._renamer.leave(fault.entities)
        self._blamed.add(fault.entities)
        return super()._reject(origin, fault)


class _Place(NamedTuple):
    """Whole words of the document that hold parts. The offsets of `matches` count in `text`."""

    span: WordSpan
    text: str
    matches: list[Match]


class Renamer:
    """Renames every person, place, organisation and work of one document at once, so that none contradicts another."""

    def __init__(
        self,
        original: IndexedDocument,
        inventor: Inventor,
        min_affected: float,
        refusals: Counter[GuardName],
        only: Collection[int] | None = None,
    ) -> None:
        """With `only`, it renames those entities, doubtful or not, and the names that share a part with theirs."""
        self._original, self._inventor, self._refusals = original, inventor, refusals
        self._words = original.folded_tokens
        self._document = document = NamedDocument(original, inventor.words)
        self._parts, self._places = document.parts, list[_Place]()
        wanted = [e for e in document.names if only is None or e in only]
        doubtful = [e for e in wanted if only is None and "kind" in original.guards and is_doubtful(document, e)]
        chosen = [e for e in wanted if e not in doubtful]
        # Another name would make the text contradict itself, which is worse than losing the document.
        doubtful = [e for e in doubtful if not is_explained(original, e)]
        while True:
            add_parts(document, chosen)
            self._drop([])
            if not (chosen := self._needed(doubtful, min_affected)):
                break
            doubtful = [e for e in doubtful if e not in chosen]

    def leave(self, entities: Iterable[int]) -> None:
        """Leave these entities' names as they are, and with them the same words in other names."""
        names = (name for e in entities for name in self._original.names[e])
        if parts := [match.part for name in names for match in self._parts.find(name)]:
            self._drop(parts)

    def can_spare(self, entity: int, min_affected: float) -> bool:
        """Whether the share of affected triples would stay over `min_affected` if the entity kept its names."""
        original = self._original
        parts = [{match.part for name in names for match in self._parts.find(name)} for names in original.names]
        requests = {part.request for part in parts[entity]}
        renamed = (e for e, own in enumerate(parts) if any(p.changes and p.request not in requests for p in own))
        affected = set[int]().union(*(original.triples_of[e] for e in renamed))
        return len(affected) > min_affected * len(original.triples)

    def edits(self, rng: random.Random) -> list[WordEdit]:
        """One draw of names."""
        new = self._coin(Coiner(self._inventor.language, self._inventor.folded_words, self._words, rng))
        edits = [
            WordEdit(place.span, _words(place, _rewritten(place.text, place.matches, new))) for place in self._places
        ]
        edits = [edit for edit in edits if edit.words != self._original.words(edit.span)]
        if self._original.knowledge.english and "articles" in self._original.guards:
            taken = {(span.sentence, word) for span, *_ in edits for word in range(span.start, span.end)}
            beside = chain.from_iterable(map(self._grammar, edits))
            edits = edits + [edit for edit in beside if (edit.span.sentence, edit.span.start) not in taken]
        return self._with_spacing(edits, new)

    def _needed(self, doubtful: Sequence[int], min_affected: float) -> list[int]:
        """The fewest of these entities that would bring the share of affected triples over `min_affected`."""
        original, needed = self._original, []
        renamed = {e for place in self._places for e, _ in original.mentions.overlapping(place.span)}
        affected = set[int]().union(*(original.triples_of[e] for e in renamed))
        while doubtful and len(affected) <= min_affected * len(original.triples):
            best = max(doubtful, key=lambda e: len(original.triples_of[e] - affected))
            if original.triples_of[best] <= affected:
                break
            needed.append(best)
            affected |= original.triples_of[best]
        return needed

    def _coin(self, coiner: Coiner) -> dict[Part, str]:
        coined: dict[NameRequest, Coined] = {}
        new: dict[Part, str] = {}
        for part in (part for part in self._parts if part.request):
            assert part.request
            if part.request not in coined:
                coined[part.request] = coiner.coin(part.request)
            new[part] = part.template.format(coined[part.request])
        letters: dict[tuple[str, str], str] = {}
        for part in (part for part in self._parts if part.expansion):
            alike = (part.expansion, "".join(tokens(part.phrase)))  # "US" and "U.S."
            if alike not in letters:
                name = _rewritten(part.expansion, self._parts.find(part.expansion), new)
                letters[alike] = _abbreviation(name, part.expansion, coiner)
            new[part] = ".".join(letters[alike]) if "." in part.phrase else letters[alike]
        return new

    def _find_places(self) -> Iterator[_Place]:
        document = self._original.document
        edges: list[set[int]] = [set() for _ in document.sentences]
        for mention in chain.from_iterable(document.entities):
            edges[mention.sentence] |= {mention.start, mention.end}
        for s, words in enumerate(document.sentences):
            text, starts = " ".join(words), [0, *accumulate(len(word) + 1 for word in words)]
            groups: list[tuple[WordSpan, list[Match]]] = []
            for match in self._parts.find(text, sorted(starts[edge] for edge in edges[s])):
                span = WordSpan(s, bisect_right(starts, match.start) - 1, bisect_right(starts, match.end - 1))
                if not (match.part.changes and self._is_the_name(span, text[match.start : match.end], match.part)):
                    continue
                if groups and groups[-1][0].overlaps(span):  # "Franco-Prussian"
                    groups[-1] = groups[-1][0]._replace(end=span.end), [*groups[-1][1], match]
                else:
                    groups.append((span, [match]))
            for span, matches in groups:
                at = starts[span.start]
                moved = [Match(match.start - at, match.end - at, match.part) for match in matches]
                yield _Place(span, text[at : starts[span.end] - 1], moved)

    def _is_the_name(self, span: WordSpan, found: str, part: Part) -> bool:
        """A name that is also a word or a month is known by its capital, which says nothing at a sentence's start."""
        original = self._original
        around = [e for e, _ in original.mentions.overlapping(span)]
        if is_acronym(part.phrase) and not found.isupper():
            return False
        if not (original.knowledge.english and all(map(self._document.is_ordinary, tokens(found)))):
            return True
        if found.islower() and not part.phrase.islower():
            return False
        if around:
            return any(e in self._document.categories for e in around)
        opens = grammar.opens_a_sentence(original.sentence(span), span.start) and len(tokens(found)) == 1
        return not (opens and (found.lower() in self._inventor.words or not grammar.may_be_noun(found.lower())))

    def _drop(self, parts: Collection[Part]) -> None:
        """Stop renaming these parts, those that change with them, and any that would then leave a name behind."""
        while True:
            requests = {part.request for part in parts} - {None}
            for part in self._parts:
                if part in parts or part.request in requests:
                    self._parts.remove(part)
            self._places = list(self._find_places())
            if "leftovers" not in self._original.guards or not (parts := self._half_renamed()):
                return
            self._refusals["leftovers"] += 1

    def _half_renamed(self) -> set[Part]:
        """The parts of the first name that would change in one place and stay in another."""
        original, changing = self._original, SpanIndex[_Place]()
        for place in self._places:
            changing.add(place.span, place)
        for name, span in {m.name: WordSpan.of(m) for entity in original.document.entities for m in entity}.items():
            if (places := changing.overlapping(span)) and not all(
                map(changing.overlapping, original.finder.find(name))
            ):
                return {match.part for place in places for match in place.matches}
        return set()

    def _grammar(self, edit: WordEdit) -> Iterator[WordEdit]:
        """The "a" or "an" before a new name, and the possessive after it."""
        (s, start, end), words = edit.span, self._original.sentence(edit.span)
        if grammar.word_before(words, start) in ("a", "an"):
            article = words[start - 1][0] + grammar.indefinite_article(edit.words[0])[1:]
            yield WordEdit(WordSpan(s, start - 1, start), (article,))
        is_possessive = words[end : end + 1] in (("'",), ("’",)) and {"'", "‘", "`"}.isdisjoint(words[:start])
        if is_possessive and words[end - 1][-1:] in "sS" and not edit.words[-1].endswith("s"):
            yield WordEdit(WordSpan(s, end, end + 1), (f"{words[end]}s",))

    def _with_spacing(self, edits: Sequence[WordEdit], new: Mapping[Part, str]) -> list[WordEdit]:
        """One edit for a mention whose name is not its words with spaces between them, so that it keeps that name."""
        original, index, merged = self._original, SpanIndex[WordEdit](), set(edits)
        for edit in edits:
            index.add(edit.span, edit)
        for mention in original.oddly_spaced:
            span = WordSpan.of(mention)
            inside = sorted(index.overlapping(span))
            if inside and all(WordSpan.of(other).contains(span) for _, other in original.mentions.overlapping(span)):
                words = tuple(name_after(original.document, mention, inside).split())
                name = _rewritten(mention.name, self._parts.find(mention.name), new)
                if "".join(name.split()) == "".join(words):
                    merged = merged - set(inside) | {WordEdit(span, words, name)}
        return sorted(merged)


def _rewritten(text: str, matches: Iterable[Match], new: Mapping[Part, str]) -> str:
    for start, end, part in reversed([match for match in matches if match.part in new]):
        found, name = text[start:end], new[part]
        name = (
            name.lower() if found.islower() else name.upper() if found.isupper() and not part.phrase.isupper() else name
        )
        is_possessive = found.endswith("s") and text[end:] in ("'", "’") and not name.endswith("s")
        text = text[:start] + name + text[end:] + "s" * is_possessive
    return text


def _words(place: _Place, text: str) -> tuple[str, ...]:
    """A corpus that has each Chinese character as a word gets the new ones so too."""
    return tuple(
        re.findall(rf"[{UNSPACED}]|[^\s{UNSPACED}]+", text) if _SPACED_OUT.search(place.text) else text.split()
    )


def _abbreviation(name: str, old: str, coiner: Coiner) -> str:
    """A name's initials, with further letters of its first word if they are too few, taken, or the old ones."""
    letters, first = capitals_of(name), (tokens(name.removeprefix("the ").removeprefix("The ")) or ("",))[0].upper()
    longer = [first[:length] + letters[1:] for length in range(1, len(first) + 1)]
    return next(
        (
            new
            for new in longer
            if len(new) > 1 and new != capitals_of(old) and not _is_taken(new) and coiner.claim(new)
        ),
        first,
    )


def _is_taken(acronym: str) -> bool:
    """Most short acronyms stand for something. These would be misread."""
    ends = (acronym[at:] for at in range(len(acronym))) if len(acronym) <= 4 else ()
    return acronym.lower() in lexicon.GENERIC or any(gazetteer.look_up([end]) for end in ends)
