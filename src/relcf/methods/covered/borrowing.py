"""The corpus as a source of names: what an entity can lend, and the donors that are proposed for another."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, tee

from relcf.methods.covered.facts import KnownFacts
from relcf.methods.covered.nodes import Loan, Node
from relcf.methods.covered.pool import Candidate, Pool
from relcf.methods.covered.settings import CoveredSettings
from relcf.renaming import dates
from relcf.renaming.analyse import Analysis
from relcf.renaming.cores.people import parse
from relcf.renaming.english import gazetteer, grammar, harm, kinds, lexicon
from relcf.renaming.entities import Entity
from relcf.renaming.guards import Guards
from relcf.renaming.names import is_acronym, is_caseless, is_symbol, key, look_alike, words_of
from relcf.renaming.sources import NameRequest, Proposal
from relcf.renaming.text import Text

# How far down the ranking an entity looks.
_DEPTH = 60
_LONGEST_TITLE = 5
_UNISEX = lexicon.WORDS["unisex"].split()
_SURE_PLACES = ("country", "region", "settlement")


@dataclass(frozen=True)
class Borrowed(Proposal):
    """A name from the document of this split and title. Its `core`, if it has one, can go into another's frame."""

    split: str = ""
    title: str = ""
    core: str = ""


@dataclass
class Quota:
    """Limits how many documents of one block and variant may borrow a name."""

    limit: int
    used: Counter[str] = field(default_factory=Counter)


def loan_of(text: Text, entity: Entity, guards: Guards, *, is_misplaced: bool) -> Loan | None:
    """None for an entity that neither lends nor borrows: a pronoun, or a date that moves with the others."""
    if not entity.names or (entity.kind == "date" and "chronology" in guards):
        return None
    loan = (
        _term(entity) if not entity.category else _english_name(text, entity) if text.english else _name(text, entity)
    )
    is_mixed = "mixed_entities" in guards and not entity.place and not look_alike(entity.names)
    may_offend = "harm" in guards and text.english and not entity.place and _stands_beside_a_crime(text, entity)
    return loan._replace(offers=None, names=()) if is_mixed or may_offend or is_misplaced else loan


def _term(entity: Entity) -> Loan:
    def form(name: str) -> str:
        if entity.is_numeric:
            return f"number {' '.join(dates.shape(name))}"
        return "term symbol" if is_symbol(name) else "term plural" if grammar.is_plural(name) else "term"

    main = max(entity.names, key=lambda name: (not is_acronym(name), name.islower()))
    return Loan(form(main), (form(main),), (main,))


def _name(text: Text, entity: Entity) -> Loan:
    """A name that is not surely of any kind. It is lent only when none can be invented."""
    if entity.category == "person":
        return Loan(None, (), (entity.name,), entity.gender)
    return Loan(None, (), (entity.name.removeprefix("the "),), entity.kind)


def _english_name(text: Text, entity: Entity) -> Loan:
    name, kind = entity.name, entity.kind
    if place := entity.place:
        return _like_for_like(
            "place", kind if kind == place.kind and kind in _SURE_PLACES else None, place.names[0], kind
        )
    if entity.category == "person":
        # Nothing in a corpus tells who is famous, so a person is never a sure donor.
        parsed = parse(text, entity.names[name])
        words = [text.spelling(word) for word in parsed.words]
        return Loan(
            None, (), (f"{words[0]} {words[-1]}",) if len(words) > 1 and not parsed.is_regnal else (), entity.gender
        )
    if kind in kinds.TITLES:
        # Quotation marks also hold slogans and terms, so they are too little evidence.
        loan = _like_for_like("title", None if kind == "title" else kind, name, kind)
        is_plain = name.replace(" ", "").isalpha() and not name.isupper() and len(name.split()) <= _LONGEST_TITLE
        names_nothing = all(map(lexicon.is_ordinary, name.split())) and not gazetteer.occurs_in(name)
        return loan if is_plain and names_nothing else loan._replace(offers=None)
    telling = [word for word in words_of(name) if not lexicon.is_generic(word)]
    # A firm or a school is often named after a town, which would not pass for another firm.
    core = tuple(telling) if len(telling) == 1 and _is_obscure(telling[0]) else ()
    if core and (entity.category == "place" or name == telling[0]):
        return _like_for_like("core", kind, telling[0], kind)
    loan = _like_for_like("core", kind, name.removeprefix("the "), kind)._replace(offers=None)
    return loan._replace(names=() if gazetteer.occurs_in(name) else (*loan.names, *core))


def _like_for_like(sort: str, sure_kind: str | None, name: str, kind: str | None) -> Loan:
    wants = (f"{sort} {sure_kind}",) if sure_kind else ()
    return Loan(wants[0] if wants else None, wants, (name,), kind)


def _is_obscure(word: str) -> bool:
    """Whether few readers know the word, so that it can stand for anything."""
    is_plain = word.isalpha() and word.istitle() and len(word) > 3 and not grammar.looks_like_an_adjective(word)
    return is_plain and not (lexicon.is_well_known(word) or lexicon.is_ordinary(word) or gazetteer.entry(word))


def _stands_beside_a_crime(text: Text, entity: Entity) -> bool:
    sentences = {text.sentence(mention.start) for mention in entity.mentions}
    return any(harm.mentions_crime(text.following(sentence.start, len(sentence))) for sentence in sentences)


class BorrowedNames:
    """The names that other documents lend to one. Its variants share the searches, and prefer names not yet used.

    If `only_sure`, another source stands behind this one, so it proposes only what surely fits, and nothing
    where only a fictional name will do.
    """

    def __init__(
        self,
        analysis: Analysis,
        nodes: Sequence[Node],
        pool: Pool,
        facts: KnownFacts,
        settings: CoveredSettings,
        *,
        only_sure: bool,
        moves_dates: bool,
    ) -> None:
        self.quota = Quota(0)
        self.used: set[str] = set()
        self._analysis = analysis
        self._nodes = {node.entity: node for node in nodes}
        self._pool = pool
        self._facts = facts
        self._best = settings.best
        self._only_sure = only_sure
        self._shifts = analysis.shifts if moves_dates else []
        self._searches: dict[int, Iterator[Borrowed]] = {}

    def propose(self, request: NameRequest, rng: random.Random) -> Iterator[Proposal]:
        if request.kind == "year":
            shifts = [shift for shift in self._shifts if int(request.old) + shift <= self._facts.latest_year]
            for shift in sorted(
                rng.sample(shifts, len(shifts)), key=lambda shift: str(int(request.old) + shift) in self.used
            ):
                yield Proposal(str(int(request.old) + shift), reason=f"every date moves by {shift:+} years")
            return
        node = next((self._nodes[e] for e in request.entities if e in self._nodes), None)
        if not node or self._analysis.entities[node.entity].category not in (request.category, "thing", "organisation"):
            return
        if self._only_sure and request.category and request.fictional:
            return
        if self._would_accuse(self._analysis.entities[node.entity]):
            return
        varies = "variety" in self._analysis.guards
        for is_used in (False, True):
            fitted = (self._fitted(one, node, request, rng) for one in self._ranked(node))
            ranked = (one for one in fitted if (varies and key(one.name) in self.used) == is_used)
            allowed = (one for one in ranked if not varies or self.quota.used[key(one.name)] < self.quota.limit)
            while best := list(islice(allowed, self._best)):
                yield from rng.sample(best, len(best))

    def remember(self, chosen: Iterable[Proposal]) -> None:
        """Count the names of a counterfactual that is kept."""
        names = {(key(proposal.name), isinstance(proposal, Borrowed)) for proposal in chosen}
        self.used.update(name for name, _ in names)
        self.quota.used.update(name for name, is_borrowed in names if is_borrowed)

    def _fitted(self, one: Borrowed, node: Node, request: NameRequest, rng: random.Random) -> Borrowed:
        """A name that has a frame, such as "Mining Union", takes only a core. An unknown gender stays unknown."""
        analysis = self._analysis
        if one.core and request.old not in analysis.entities[node.entity].names:
            return replace(one, name=one.core)
        if request.category == "person" and not request.gender and request.english and "kind" in analysis.guards:
            return replace(one, name=f"{rng.choice(_UNISEX)} {one.name.split()[-1]}", gender=None)
        return one

    def _would_accuse(self, entity: Entity) -> bool:
        """Whether a borrowed name, which is a real thing's, would stand beside a crime. A person's is put together."""
        is_lent_whole = entity.category not in (None, "person")
        return is_lent_whole and self._analysis.mentions_crime and _stands_beside_a_crime(self._analysis.text, entity)

    def _ranked(self, node: Node) -> Iterator[Borrowed]:
        # The copy that is kept stays at the first name, so all the variants share one lazy search.
        search = self._searches.get(node.entity) or self._search(node)
        self._searches[node.entity], ranked = tee(search)
        return ranked

    def _search(self, node: Node) -> Iterator[Borrowed]:
        assert node.loan
        entity, guards = self._analysis.entities[node.entity], self._analysis.guards
        sure = islice(self._pool.candidates(node, node.loan.wants), _DEPTH) if node.loan.wants else iter(())
        may_guess = not self._only_sure if entity.category else "form" not in guards
        others = islice(self._pool.candidates(node), _DEPTH) if may_guess else ()
        if entity.category and not entity.place and self._only_sure:
            sure = (one for one in sure if not self._is_familiar(one))
        names = map(_borrowed, (one for one in chain(sure, others) if one.donor.loan and one.donor.loan.names))
        distinct = _distinct(names)
        return _put_together(distinct) if entity.category == "person" and "harm" in guards else distinct

    def _is_familiar(self, candidate: Candidate) -> bool:
        loan = candidate.donor.loan
        assert loan and loan.offers
        return not loan.offers.startswith("title") and self._facts.recurs(loan.names[0].split()[-1])


def _borrowed(candidate: Candidate) -> Borrowed:
    donor = candidate.donor
    assert donor.loan
    gender = donor.loan.kind if donor.loan.kind in ("man", "woman") else None
    kind = None if gender else donor.loan.kind
    return Borrowed(
        donor.loan.names[0], kind, gender, candidate.reason, donor.split, donor.title, *donor.loan.names[1:]
    )


def _distinct(names: Iterable[Borrowed]) -> Iterator[Borrowed]:
    seen: set[str] = set()
    for one in names:
        if one.name not in seen:
            seen.add(one.name)
            yield one


def _put_together(people: Iterable[Borrowed]) -> Iterator[Borrowed]:
    """Each donor's name joined to that of the one before, so that no real person's name is borrowed."""
    earlier: dict[str | None, list[Borrowed]] = {}
    for person in (person for person in people if all(_halves(person.name))):
        alike = earlier.setdefault(person.gender, [])
        # The first donor waits for the second, and then lends its last name too.
        pairs = [(person, other) for other in alike if len(alike) == 1] + [(other, person) for other in alike[-1:]]
        for first, last in pairs:
            ours, theirs = _halves(first.name), _halves(last.name)
            if ours[0] != theirs[0] and ours[1] != theirs[1]:
                yield replace(last, name=ours[0] + theirs[1])
        alike.append(person)


def _halves(name: str) -> tuple[str, str]:
    """A person's first and last names, which join to a whole one. One word has two only in a script without case."""
    first, *others = name.split()
    if others:
        return f"{first} ", others[-1]
    cut = len(name) // 2 if is_caseless(name) else 0
    return name[:cut], name[cut:]
