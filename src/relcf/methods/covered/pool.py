"""The pool of donors: its index, its similarity thresholds, and the guards that narrow a search before the ranking."""

import random
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import fields
from enum import IntEnum
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from relcf._support.parallel import spread
from relcf._support.spool import Spool
from relcf.backends.embedding.vectors import Vectors
from relcf.methods.covered.english import harm
from relcf.methods.covered.knowledge import Knowledge
from relcf.methods.covered.nodes import SUBJECT, Donor, Node, Role
from relcf.methods.covered.search import Entry, Index, Indices, Ragged, Thresholds, Tiers, by_text, by_title, entry_of
from relcf.methods.covered.settings import CoveredSettings, GuardName
from relcf.methods.covered.shortlist import ShortlistIndex
from relcf.methods.covered.standing import Need, Standing, standing_of
from relcf.records import Document

K = TypeVar("K", bound=Hashable)

EXACT_UP_TO = 50_000
_RECENT_DONORS = 1 << 15
_PAIRS = 4000
_MIN_NAME_QUANTILE = 0.25
_MAX_NAME_QUANTILE = 0.995
_MIN_CONTEXT_QUANTILE = 0.25
_SAME_NAME = 0.999
_MIN_ROLE_OVERLAP = 0.5
# These are never swapped with an entity of unknown kind.
_STRICT_KINDS = frozenset(
    {"ambiguous", "constituent country", "continent", "country", "date or number", "former country"}
)


class Candidate(NamedTuple):
    donor: Donor
    shared_roles: int
    name_similarity: float
    context_similarity: float


class _Traits(NamedTuple):
    """What groups donors, besides types and roles."""

    kind: str | None
    forms: frozenset[Hashable]
    standing: Standing | None


class _Fit(IntEnum):
    YES = 0
    NO = 1
    IF_ROLES_AGREE = 2


class Pool:
    """The donors that a group of splits draws on.

    The kind guard is applied here, to whole groups of donors at once. The form guard drops the groups that cannot pass,
    and checks the remaining donors one by one later.
    """

    def __init__(
        self,
        nodes: Sequence[Sequence[Node]],
        size: int,
        vectors: Vectors,
        knowledge: Knowledge,
        settings: CoveredSettings,
    ) -> None:
        """`nodes` has each document's, and is read once. `size` counts them all."""
        self.vectors, self.knowledge, self.settings, self.guards = vectors, knowledge, settings, settings.active_guards
        self.standing = lru_cache(_RECENT_DONORS)(partial(standing_of, knowledge=knowledge))
        is_large = settings.search == "auto" and settings.preset == "default" and size > EXACT_UP_TO
        is_indexed = is_large or (settings.search == "index" and size > 0)
        self._by_standing = is_indexed and "kind" in self.guards and knowledge.english
        # Annotation tools give many documents one title, or none, so the default preset tells them by their text.
        self._home = by_text if settings.preset == "default" else by_title
        donors = Spool(_flattened, _unflattened, recent=_RECENT_DONORS)
        with spread(lambda own: list(map(self._donor_and_entry, own)), nodes) as made:
            exact = Index(_entries(chain.from_iterable(made), donors), vectors, self._home)
        self.index = ShortlistIndex(exact) if is_indexed else exact
        self._donors, self.thresholds = donors.finish(), thresholds_for(exact, settings)
        traits = [group.traits for group in self.index.groups]
        kinds, kind_of = _numbered([group.kind for group in traits])
        forms, forms_of = _numbered([group.forms for group in traits])
        self._roles_of = np.array([len(group.roles) for group in self.index.groups], np.int64)
        fit = _fit if "kind" in self.guards else lambda ours, theirs: _Fit.YES
        self._fits = lru_cache(lambda ours: np.array([fit(ours, theirs) for theirs in kinds], np.int8)[kind_of])
        self._has_forms = lru_cache(lambda ours: np.array([ours <= theirs for theirs in forms], bool)[forms_of])
        standings, places = _numbered([group.standing for group in traits])
        self._meets = lru_cache(lambda need: np.array(list(map(need.is_met_by, standings)), bool)[places])
        self._fitting_tiers = lru_cache(512)(self._find_fitting_tiers)

    def candidates(
        self, node: Node, refusals: Counter[GuardName], need: Need | None = None, *, any_kind: bool = False
    ) -> Iterator[Candidate]:
        """The donors of a fitting kind and form, best first. The others are counted in `refusals`.

        With an index, only those that meet the `need`: in a large pool, hundreds that do not would come first.
        """
        tiers, refused = self._fitting_tiers(
            node.types, node.roles, self._traits(node), need if self._by_standing else None, any_kind
        )
        refusals.update(refused)
        for place, roles, name, context in self.index.alternatives(node, self.thresholds, tiers, self.vectors):
            yield Candidate(self._donors[place], roles, name, context)

    def including(self, documents: Iterable[Document]) -> Self:
        """A pool of the same donors, which knows a few more documents."""
        pool = copy(self)
        pool.knowledge = self.knowledge.including(documents)
        pool.standing = lru_cache(_RECENT_DONORS)(partial(standing_of, knowledge=pool.knowledge))
        return pool

    def donor_of(self, node: Node) -> Donor:
        kind = self.knowledge.kind(node) if self.guards else None
        may_offend = self.knowledge.english and "harm" in self.guards and not harm.may_lend(node.document, node.entity)
        is_subject = SUBJECT in node.roles
        return Donor(node.split, node.title, node.names, node.types, kind, is_subject, node.misplaced, may_offend)

    def _donor_and_entry(self, node: Node) -> tuple[Donor, Entry]:
        donor = self.donor_of(node)
        traits = self._traits(node, standing_of(donor, self.knowledge) if self._by_standing else None)
        return donor, entry_of(node, self.vectors, traits, self._home)

    def _traits(self, node: Node, standing: Standing | None = None) -> _Traits:
        knowledge, guards = self.knowledge, self.guards
        # The gazetteer has every form of a place, so a donor need not.
        needs_forms = "form" in guards and not ("demonyms" in guards and knowledge.place(node.names, node.types))
        forms = frozenset(knowledge.strict_form(name, node.types) for name in node.names if needs_forms)
        return _Traits(knowledge.kind(node) if "kind" in guards else None, forms, standing)

    def _find_fitting_tiers(
        self, types: frozenset[str], roles: frozenset[Role], ours: _Traits, need: Need | None, any_kind: bool
    ) -> tuple[Tiers, dict[GuardName, int]]:
        by_kind = self._fits(None if any_kind else ours.kind)
        has_kind, has_forms = by_kind != _Fit.NO.value, self._has_forms(ours.forms)
        # Most groups are of another kind. They go first, as the others must be sorted.
        tiers = self.index.tiers(types, roles, has_kind & self._meets(need) if need else has_kind)
        sizes = self.index.members.sizes
        groups, shared, overlap = tiers.groups, tiers.shared, 0 if any_kind else _MIN_ROLE_OVERLAP
        roles_agree = shared >= overlap * (len(roles) + self._roles_of[groups] - shared)
        is_kind = (by_kind[groups] == _Fit.YES.value) | roles_agree
        fits = is_kind & has_forms[groups]
        reached, of_kind, left = int(sizes @ tiers.reachable), *(int(sizes[groups] @ mask) for mask in (is_kind, fits))
        return Tiers(groups[fits], shared[fits], tiers.reachable), {"kind": reached - of_kind, "form": of_kind - left}


def _entries(made: Iterable[tuple[Donor, Entry]], donors: Spool[Donor]) -> Iterator[Entry]:
    """Each entry. Its donor goes to `donors`, at the same place."""
    for donor, entry in made:
        donors.add(donor)
        yield entry


def _flattened(donor: Donor) -> list[Any]:
    flags = donor.is_subject, donor.misplaced, donor.may_offend
    return [donor.split, donor.title, donor.names, list(donor.types), donor.kind, *flags]


def _unflattened(values: list[Any]) -> Donor:
    split, title, names, types, *rest = values
    return Donor(split, title, {name: tuple(words) for name, words in names.items()}, frozenset(types), *rest)


def _fit(ours: str | None, theirs: str | None) -> _Fit:
    """Whether two kinds match. If one is unknown, the entities must share at least half of their relation roles."""
    if ours and (theirs or ours in _STRICT_KINDS):
        return _Fit.YES if ours == theirs or (ours == "person" and theirs in ("man", "woman")) else _Fit.NO
    return _Fit.NO if theirs in _STRICT_KINDS else _Fit.IF_ROLES_AGREE


def _numbered(values: Sequence[K]) -> tuple[list[K], Indices]:
    """The distinct values, and each value's place among them."""
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(places), np.array([places[value] for value in values], np.int64)


def thresholds_for(index: Index, settings: CoveredSettings) -> Thresholds:
    """The thresholds that the settings fix, and for the rest, quantiles over random pairs that share a type and a role.

    Cosines do not carry from one encoder to another, but their ranks do.
    """
    fixed = {f.name: value for f in fields(Thresholds) if (value := getattr(settings, f.name)) is not None}
    return Thresholds(**(_quantiles(index) | fixed))


def _quantiles(index: Index) -> dict[str, float]:
    def best_cosine(texts: Ragged, one: int, other: int) -> float:
        return float((index.vectors.take(texts.row(one)) @ index.vectors.take(texts.row(other)).T).max())

    @lru_cache(maxsize=128)
    def reach(types: frozenset[str], roles: frozenset[Role]) -> tuple[Indices, Indices]:
        groups = index.tiers(types, roles).groups
        return groups, index.members.sizes[groups].cumsum()

    rng = random.Random(0)  # Not the build's seed: another seed draws from the same candidates.
    names, contexts = [], []
    for one in rng.choices(range(len(index)), k=_PAIRS if len(index) else 0):
        groups, totals = reach(*index.groups[index.group_of[one]][:2])
        members = index.members.row(groups[totals.searchsorted(rng.randrange(totals[-1]), "right")])
        other = members[rng.randrange(len(members))]
        by_name = best_cosine(index.names, index.name_set_of[one], index.name_set_of[other])
        if index.homes[other] != index.homes[one] and by_name < _SAME_NAME:
            names.append(by_name)
            contexts.append(best_cosine(index.contexts, one, other))
    if not names:
        return {"min_name_similarity": -1.0, "max_name_similarity": _SAME_NAME, "min_context_similarity": -1.0}
    if not any(chain.from_iterable(group.types for group in index.groups)):
        # No type says what can stand for what, and a label may rest on the nouns themselves: only close ones keep it.
        return {
            "min_name_similarity": _floor(np.quantile(names, _MAX_NAME_QUANTILE)),
            "max_name_similarity": min(-_floor(-max(names)), _SAME_NAME),
            "min_context_similarity": -1.0,
        }
    # Rounded outwards, so that in a tiny pool a quantile does not shut out the very pair that it came from.
    return {
        "min_name_similarity": _floor(np.quantile(names, _MIN_NAME_QUANTILE)),
        "max_name_similarity": min(-_floor(-np.quantile(names, _MAX_NAME_QUANTILE)), _SAME_NAME),
        "min_context_similarity": _floor(np.quantile(contexts, _MIN_CONTEXT_QUANTILE)),
    }


def _floor(value: float) -> float:
    return float(np.floor(value * 100)) / 100
