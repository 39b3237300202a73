"""Telling when several answers about one text give the same triple, under whichever names and in whichever words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from relcf.auditing.matching import Answer, Relations, Statement
from relcf.auditing.questions import Case, Question, Renaming
from relcf.renaming.english import gazetteer
from relcf.scoring.names import FUNCTION_WORDS, Words, plain, words_of

# The stems of relations that differ however they are worded. Any other two wordings of one pair may be one relation.
_MEANINGS = {
    meaning: re.compile(rf"\b(?:{'|'.join(stems.split())})")
    for meaning, stems in {
        "birth": "born birth",
        "death": r"die[ds]?\b death killed",
        "founding": r"(co)?found(ed|er|ing)\b establish",
        "position": "work employ ceo chief executive chair president run lead led head member manag coach play",
        "marriage": "spouse marri wife husband",
        "descent": r"father mother parent child sons?\b daughter",
        "siblings": "sibling brother sister",
        "education": "studi student educat alma alumn graduat",
        "ownership": "own acquir bought subsidiar parent",
        "place": "locat based headquarter live resid situat work",
        "citizenship": "citizen nationalit",
        "rivalry": "compet rival",
    }.items()
}
_AUXILIARIES = FUNCTION_WORDS | {"is", "was", "are", "were", "has", "had", "have", "as", "its", "his", "her"}
_STEM = 5
_ANY = ""  # No relation has this id.
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SENTENCE_END = re.compile(
    r"""(?:(?<=[^\W_]{3}[.!?])(?<!Mrs\.)|(?<=\d[.!?])|(?<=[.!?]["”’)]))\s+(?=\W?[^\Wa-z])|\n\s*\n|(?<=[。！？])"""
)
_LONGEST_PASSAGE = 800


class End(NamedTuple):
    """A head or a tail under the real names. Its `terms` are the entities that it names, and its other words."""

    name: str
    terms: frozenset[int | str]
    entities: frozenset[int]
    in_text: bool


class Wording(NamedTuple):
    """A relation. It has an `id` if it is one of those that the extractor was to choose from."""

    id: str | None
    stems: frozenset[str]
    meanings: frozenset[str]


class Said(NamedTuple):
    statement: Statement
    head: End
    wording: Wording
    tail: End


@dataclass(eq=False)
class Found:
    """One triple, as each answer that has it put it. The answers are numbered as the case's questions are."""

    said: dict[int, Said] = field(default_factory=dict)

    @property
    def first(self) -> Said:
        return next(iter(self.said.values()))


def distinct_triples(case: Case, answers: Sequence[Answer | None], relations: Relations) -> list[Found]:
    """The triples of all the answers. `answers` has one for each question, or None for a failed call.

    A statement counts for at most one triple, the most alike. So two relations between one pair stay two.
    """
    reader = _Reader(case, relations)
    found: list[Found] = []
    by_key: dict[object, Found] = {}
    renamings = [*[None] * len(case.originals), *case.renamings]
    for number, (question, renaming, answer) in enumerate(zip(case.questions, renamings, answers, strict=True)):
        given = reader.read(answer or [], question, renaming)
        # Most statements are repeated as they were, so that only the others need comparing with each other.
        others = {}
        for key, said in given.items():
            if key not in by_key or by_key[key].said.setdefault(number, said) is not said:
                others[key] = said
        for key, triple in _alike(others, [one for one in found if number not in one.said], relations):
            if key in others and number not in triple.said:
                triple.said[number] = others.pop(key)
                by_key.setdefault(key, triple)
        for key, said in others.items():
            found.append(Found({number: said}))
            by_key.setdefault(key, found[-1])
    return found


def _alike(given: Mapping[object, Said], found: Sequence[Found], relations: Relations) -> list[tuple[object, Found]]:
    """Each statement with each triple that it may be, the surest first."""
    by_term = defaultdict[tuple[int | str, str | None], set[int]](set)
    for at, triple in enumerate(found):
        for said in triple.said.values():
            for term in said.head.terms | said.tail.terms:
                by_term[term, said.wording.id].add(at)
                by_term[term, _ANY].add(at)
    candidates = []
    for key, said in given.items():
        labels = (said.wording.id, None) if said.wording.id else (_ANY,)
        near = (by_term[term, label] for term in said.head.terms | said.tail.terms for label in labels)
        for at in sorted(set[int]().union(*near)):
            if likeness := max(_likeness(said, other, relations) for other in found[at].said.values()):
                candidates.append((likeness, key, found[at]))
    return [one[1:] for one in sorted(candidates, key=lambda one: -one[0])]


def _likeness(one: Said, other: Said, relations: Relations) -> int:
    """0 if two statements differ, and otherwise the higher the surer."""
    straight = min(_overlap(one.head, other.head), _overlap(one.tail, other.tail))
    crossed = min(_overlap(one.head, other.tail), _overlap(one.tail, other.head))
    if one.wording.id and other.wording.id:
        ends = max(straight, crossed) if one.wording.id in relations.rules.symmetric else straight
        return 10 * ends + 9 if ends and one.wording.id == other.wording.id else 0
    if not straight and one.wording.stems == other.wording.stems and one.wording.stems:
        straight = _is_nested(one.head, other.head) and _is_nested(one.tail, other.tail)
    # "Runs" and "is run by" put the ends in opposite orders.
    if not (ends := max(straight, crossed)) or (words := _agreement(one.wording, other.wording)) is None:
        return 0
    return 10 * ends + 2 * words + (straight == ends)


def _overlap(one: End, other: End) -> int:
    """2 for the same end, and 1 where one says a little more, as "March 1998" does beside "1998"."""
    if one.terms == other.terms:
        return 2
    if one.terms < other.terms or other.terms < one.terms:
        return 1
    return one.entities == other.entities and 2 * len(one.terms & other.terms) > len(one.terms | other.terms)


def _is_nested(one: End, other: End) -> bool:
    """A finder may take "Dante" and "Dante Alighieri" for two entities."""
    shorter, longer = sorted((words_of(one.name), words_of(other.name)), key=len)
    return bool(_overlap(one, other)) or (
        bool(shorter) and shorter in (longer[: len(shorter)], longer[-len(shorter) :])
    )


def _agreement(one: Wording, other: Wording) -> int | None:
    if one.stems == other.stems:
        return 3
    if one.meanings and other.meanings:
        return 2 if one.meanings & other.meanings else None
    return int(bool(one.stems & other.stems))


def is_reworded(one: Said, other: Said) -> bool:
    """Whether two statements were taken for one though their relations share no word."""
    ours, theirs = one.wording, other.wording
    return not (ours.id and theirs.id) and ours.stems != theirs.stems and ours.stems.isdisjoint(theirs.stems)


class _Reader:
    """Reads the answers of one case under its real names."""

    def __init__(self, case: Case, relations: Relations) -> None:
        self._names = case.names
        self._relations = relations
        self._text = _spaced(case.originals[0].text)
        self._ends: dict[str, End] = {}
        # "Austria" and "Austrian" are one place, whichever the text has.
        self._places = defaultdict[object, list[int]](list)
        for e, entity in enumerate(case.names.entities):
            if place := not entity.is_person and gazetteer.place_of(entity.names):
                self._places[place].append(e)
        self._usual = {e: same[0] for same in self._places.values() for e in same}

    def read(self, answer: Answer, question: Question, renaming: Renaming | None) -> dict[object, Said]:
        """Its distinct statements, but none that gives a name which the renaming took out of the text."""
        given: dict[object, Said] = {}
        text = _spaced(question.text) if renaming else ""
        for statement in [(0, answer, 1)] if isinstance(answer, str) else answer:
            # In plain text, a number beside a name is a number: ("Tim Cook", "children", 2).
            is_literal = not question.record and any(isinstance(end, str) for end in statement[::2])
            names = [str(end) if is_literal else question.name(end) for end in statement[::2]]
            if self._relations.says_nothing(statement[1]):
                continue
            if renaming and any(self._is_an_old_name(name, text, renaming) for name in names):
                continue
            head, tail = (self._end(renaming.restore(name) if renaming else name) for name in names)
            wording = _wording(statement[1], self._relations.find(statement[1]))
            is_directed = wording.id and wording.id not in self._relations.rules.symmetric
            ends = (head.terms, tail.terms) if is_directed else frozenset([head.terms, tail.terms])
            given.setdefault((ends, wording.id or wording.stems), Said(statement, head, wording, tail))
        return given

    def _is_an_old_name(self, name: str, text: str, renaming: Renaming) -> bool:
        if renaming.restore(name) != name and self._bearers(renaming.restore(name)):
            return False
        parts = [(words_of(name), found)] if (found := self._bearers(name)) else self._names.within(name)
        return any(set(bearers) <= set(renaming.replaced) and not _stands_in(words, text) for words, bearers in parts)

    def _bearers(self, name: str) -> list[int]:
        return self._names.find(name) or self._places.get(gazetteer.look_up(_in_capitals(name)), [])

    def _end(self, name: str) -> End:
        if name not in self._ends:
            entities = set(self._bearers(name))
            rest = set[str]()
            if not entities:
                named = set[str]()
                for words, bearers in sorted(self._names.within(name), key=lambda part: -len(part[0])):
                    if not named.issuperset(words):
                        entities.update(bearers)
                        named.update(words)
                rest = {word.removesuffix("s") for word in words_of(name) if word not in named | FUNCTION_WORDS}
                rest = rest if rest or entities else {plain(name)}
            terms = frozenset[int | str]([*(self._usual.get(e, e) for e in entities), *rest])
            in_text = bool(self._names.find(name)) or _stands_in(words_of(name), self._text)
            self._ends[name] = End(name, terms, frozenset(entities), in_text)
        return self._ends[name]


def _in_capitals(name: str) -> str:
    """A place's name as the gazetteer wants it, from an extractor that writes all in one case."""
    return name.replace("_", " ").title() if name.islower() and len(name) > 3 else name


@lru_cache(maxsize=4096)
def _wording(relation: str, id: str | None) -> Wording:
    words = words_of(_CAMEL_HUMP.sub(" ", relation))
    stems = frozenset(word.removesuffix("s")[:_STEM] for word in words if word not in _AUXILIARIES)
    return Wording(id, stems, frozenset(name for name, stem in _MEANINGS.items() if stem.search(" ".join(words))))


def _spaced(text: str) -> str:
    return f" {' '.join(words_of(re.sub(r'</?e[12]>', '', text)))} "


def _stands_in(words: Words, spaced: str) -> bool:
    words = words[1:] if words[:1] == ("the",) else words
    return bool(words) and f" {' '.join(words)} " in spaced


class Passages:
    """The sentences of a case that are about a triple's ends, as they are and under the first other names."""

    def __init__(self, case: Case) -> None:
        self._names = case.names
        renaming = case.renamings[0]
        self._sentences = [
            [(sentence, _spaced(restore(sentence))) for sentence in _pieces(question.text)]
            for question, restore in ((case.originals[0], str), (renaming.question, renaming.restore))
        ]

    def about(self, said: Said) -> Mapping[str, str]:
        spellings = [list(self._spellings(end)) for end in (said.head, said.tail)]
        passages = []
        for sentences in self._sentences:
            places = [
                [at for at, (_, spaced) in enumerate(sentences) if any(_stands_in(words, spaced) for words in own)]
                for own in spellings
            ]
            shown = sorted(set(places[0]) & set(places[1]))[:1] or sorted({own[0] for own in places if own})
            passages.append(" … ".join(sentences[at][0] for at in shown))
        return dict(zip(("sentence", "renamed_sentence"), passages, strict=True))

    def _spellings(self, end: End) -> Iterator[Words]:
        yield words_of(end.name)
        for e in end.entities:
            yield from map(words_of, self._names.entities[e].names)


def _pieces(text: str) -> Iterator[str]:
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(text))):
        yield from map(
            str.strip, re.findall(rf"(?s).{{1,{_LONGEST_PASSAGE}}}(?:\s+|$)|\S{{1,{_LONGEST_PASSAGE}}}", sentence)
        )
