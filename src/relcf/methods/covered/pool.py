"""The pool of donors: its index, and its similarity thresholds."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from relcf._support.parallel import spread
from relcf._support.spool import Spool
from relcf.backends.embedding.vectors import Vectors
from relcf.methods.covered.nodes import Donor, Loan, Node, Role
from relcf.methods.covered.search import Entry, Index, Indices, Ragged, Thresholds, Tiers, by_text, by_title, entry_of
from relcf.methods.covered.settings import CoveredSettings
from relcf.methods.covered.shortlist import ShortlistIndex

EXACT_UP_TO = 50_000
_RECENT_DONORS = 1 << 15
_PAIRS = 4000
_MIN_NAME_QUANTILE = 0.25
_MAX_NAME_QUANTILE = 0.995
_MIN_CONTEXT_QUANTILE = 0.25
_SAME_NAME = 0.999


class Candidate(NamedTuple):
    donor: Donor
    shared_roles: int
    name_similarity: float
    context_similarity: float

    @property
    def reason(self) -> str:
        return (
            f"roles shared: {self.shared_roles}; name similarity: {self.name_similarity:.2f}; "
            f"context similarity: {self.context_similarity:.2f}"
        )


class Pool:
    """The donors that a group of splits draws on. `nodes` has each document's, and is read once."""

    def __init__(self, nodes: Sequence[Sequence[Node]], vectors: Vectors, settings: CoveredSettings) -> None:
        self.vectors = vectors
        # Annotation tools give many documents one title, or none, so the default preset tells them by their text.
        self._home = by_text if settings.preset == "default" else by_title
        donors = Spool(list, _unflattened, recent=_RECENT_DONORS)
        with spread(lambda own: list(map(self._donor_and_entry, own)), nodes) as made:
            exact = Index(_entries(chain.from_iterable(made), donors), vectors, self._home)
        is_large = settings.search == "auto" and settings.preset == "default" and len(exact) > EXACT_UP_TO
        self.index = ShortlistIndex(exact) if is_large or (settings.search == "index" and len(exact)) else exact
        self.thresholds = thresholds_for(exact, settings)
        self._donors = donors.finish()
        self._offering = lru_cache(lambda wanted: np.array([group.offers in wanted for group in exact.groups], bool))
        self._tiers = lru_cache(512)(self._find_tiers)

    def candidates(self, node: Node, offering: tuple[str, ...] | None = None) -> Iterator[Candidate]:
        """The node's alternatives, best first. With `offering`, only donors that offer one of these."""
        tiers = self._tiers(node.types, node.roles, offering)
        for place, roles, name, context in self.index.alternatives(node, self.thresholds, tiers, self.vectors):
            yield Candidate(self._donors[place], roles, name, context)

    def _find_tiers(self, types: frozenset[str], roles: frozenset[Role], offering: tuple[str, ...] | None) -> Tiers:
        return self.index.tiers(types, roles, None if offering is None else self._offering(offering))

    def _donor_and_entry(self, node: Node) -> tuple[Donor, Entry]:
        entry = entry_of(node, self.vectors, node.loan.offers if node.loan else None, self._home)
        return Donor(node.split, node.title, node.names, node.loan), entry


def _entries(made: Iterable[tuple[Donor, Entry]], donors: Spool[Donor]) -> Iterator[Entry]:
    """Each entry. Its donor goes to `donors`, at the same place."""
    for donor, entry in made:
        donors.add(donor)
        yield entry


def _unflattened(values: list[Any]) -> Donor:
    split, title, names, loan = values
    loan = loan and Loan.of(loan)
    return Donor(split, title, {name: tuple(words) for name, words in names.items()}, loan)


def thresholds_for(index: Index, settings: CoveredSettings) -> Thresholds:
    """The thresholds that the settings fix, and for the rest, quantiles over random pairs that share a type and a role.

    Cosines do not carry from one encoder to another, but their ranks do.
    """
    fixed = {f.name: value for f in fields(Thresholds) if (value := getattr(settings, f.name)) is not None}
    derived = _quantiles(index) if len(fixed) < len(fields(Thresholds)) else {}
    return Thresholds(**(derived | fixed))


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
