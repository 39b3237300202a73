"""The alternatives for an entity, best first: `paper.get_alternatives`, made fast.

Candidates are ranked by shared roles, then name similarity, then context similarity. No top-k query gives that
order, so the search walks the tiers of shared roles from the top, and has FAISS compare the members of each. It is
exact and lazy: a caller that takes three candidates pays for little more than the first tier.
"""

import sys
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from relcf.backends.embedding.vectors import Matrix, Vectors, text_hash
from relcf.methods.covered.nodes import Node, Role

Indices = NDArray[np.int64]
K = TypeVar("K", bound=Hashable)

_NONE: Indices = np.zeros(0, np.int64)
# How many members have their names, and their contexts, compared in one call.
_NAMES_AT_ONCE, _CONTEXTS_AT_ONCE = 64, 16
# One superset that passes is enough, and it is usually among the first.
_SUPERSET_PARTS = (0, 4, 32, sys.maxsize)


@dataclass(frozen=True)
class Thresholds:
    min_name_similarity: float
    max_name_similarity: float
    min_context_similarity: float


class Match(NamedTuple):
    """An alternative, by its place in the pool."""

    place: int
    shared_roles: int
    name_similarity: float
    context_similarity: float


class Group(NamedTuple):
    types: frozenset[str]
    roles: frozenset[Role]
    offers: str | None


class Entry(NamedTuple):
    """What an index keeps of a node. `names` and `contexts` are rows of the vectors."""

    group: Group
    names: tuple[int, ...]
    contexts: list[int]
    home: int


class Query(NamedTuple):
    names: Matrix
    contexts: Matrix
    home: int
    thresholds: Thresholds


@dataclass(frozen=True, eq=False)
class Tiers:
    """The `groups` to search for a node, with the roles that each shares with it, most first.

    `reachable` says of every group whether it shares a type and a role, even if it is not to be searched.
    """

    groups: Indices
    shared: NDArray[np.int16]
    reachable: NDArray[np.bool_]


def by_title(node: Node) -> int:
    return text_hash(node.title)


def by_text(node: Node) -> int:
    return _hash_of(node.document.sentences)


@lru_cache(maxsize=1)  # A document's nodes ask one after another.
def _hash_of(sentences: tuple[tuple[str, ...], ...]) -> int:
    return text_hash("\n".join(map("\0".join, sentences)))


def entry_of(node: Node, vectors: Vectors, offers: str | None = None, home: Callable[[Node], int] = by_title) -> Entry:
    names, contexts = ([vectors.rows[text] for text in texts] for texts in (node.names, node.contexts))
    return Entry(Group(node.types, node.roles, offers), tuple(sorted(names)), contexts, home(node))


class Index:
    """Entities with the same types, roles and offer form a group, and roles are compared once for each group.

    Entities with one `home` are of one document, and so no candidates for each other. The paper goes by the title.
    The pool is read once, and only numbers are kept of it: `names` and `contexts` hold rows of `vectors`.
    """

    kind = "exact"

    def __init__(self, pool: Iterable[Entry], vectors: Vectors, home: Callable[[Node], int] = by_title) -> None:
        self.vectors, self._home = vectors, home
        groups, name_sets = dict[Group, int](), dict[tuple[int, ...], int]()
        columns, contexts, context_counts = array("q"), array("q"), []
        for entry in pool:
            group = groups.setdefault(entry.group, len(groups))
            columns.extend((group, name_sets.setdefault(entry.names, len(name_sets)), entry.home))
            contexts.extend(entry.contexts)
            context_counts.append(len(entry.contexts))
        self.group_of, self.name_set_of, self.homes = np.array(columns, np.int64).reshape(-1, 3).T.copy()
        self.groups, self.names = list(groups), Ragged.of(name_sets)
        self.contexts = Ragged(np.array(contexts, np.int64), np.array(context_counts, np.int64))
        self.members, self._bearers = Ragged.places_of(self.group_of), Ragged.places_of(self.name_set_of)
        self._by_role = _postings(group.roles for group in self.groups)
        self._by_type = _postings(group.types for group in self.groups)
        self._sets_with = self.names.inverted()
        self._supersets, self._typed = lru_cache(1 << 14)(self._find_supersets), lru_cache(64)(self._find_typed)

    @staticmethod
    def of(nodes: Iterable[Node], vectors: Vectors) -> "Index":
        """The paper's index, which knows no offers."""
        return Index((entry_of(node, vectors) for node in nodes), vectors)

    def __len__(self) -> int:
        return len(self.group_of)

    def tiers(self, types: frozenset[str], roles: frozenset[Role], among: NDArray[np.bool_] | None = None) -> Tiers:
        """`among` marks the groups that may be searched. An entity without roles goes by its type alone."""
        shared = np.zeros(len(self.groups), np.int16)
        for role in roles:
            shared[self._by_role.get(role, _NONE)] += 1
        reachable = self._typed(types) & (shared > 0) if roles else self._typed(types)
        groups = (reachable if among is None else reachable & among).nonzero()[0]
        groups = groups[(-shared[groups]).argsort(kind="stable")]
        return Tiers(groups, shared[groups], reachable)

    def alternatives(
        self, node: Node, thresholds: Thresholds, tiers: Tiers | None = None, vectors: Vectors | None = None
    ) -> Iterator[Match]:
        """The candidates for a node, best first. `vectors` has the node's own texts, if it is not in the pool.

        Ties go by position in the pool. Of equal name sets the first is kept, and proper subsets are dropped.
        """
        tiers, vectors = tiers or self.tiers(node.types, node.roles), vectors or self.vectors
        query = Query(vectors.of(node.names), vectors.of(node.contexts), self._home(node), thresholds)
        seen: set[int] = set()
        for start, end in self._batches(tiers):
            for match in self._ranked(query, *self._to_compare(query, tiers, start, end)):
                if (name_set := self.name_set_of.item(match.place)) not in seen:
                    seen.add(name_set)
                    if not self._has_superset(name_set, query, tiers):
                        yield match

    def _batches(self, tiers: Tiers) -> Iterator[tuple[int, int]]:
        """Ranges of the groups, a whole number of tiers at a time."""
        totals, start = self.members.sizes[tiers.groups].cumsum(), 0
        while start < len(totals):
            last = min(int(totals.searchsorted(totals[start] + _NAMES_AT_ONCE)), len(totals) - 1)
            end = int(np.count_nonzero(tiers.shared >= tiers.shared[last]))
            yield start, end
            start = end

    def _to_compare(self, query: Query, tiers: Tiers, start: int, end: int) -> tuple[Indices, NDArray[np.int16]]:
        """The members of these groups, and the roles that each shares."""
        groups = tiers.groups[start:end]
        return self.members.gather(groups)[0], tiers.shared[start:end].repeat(self.members.sizes[groups])

    def _ranked(self, query: Query, members: Indices, shared: NDArray[np.int16]) -> Iterator[Match]:
        """The members that pass the thresholds, best first."""
        limits = query.thresholds
        by_name = _best_cosines(query.names, self.vectors.matrix, *self.names.gather(self.name_set_of[members]))
        passes = (by_name > limits.min_name_similarity) & (by_name < limits.max_name_similarity)
        if not len(order := (passes & (self.homes[members] != query.home)).nonzero()[0]):
            return
        order = order[np.lexsort((-by_name[order], -shared[order]))]
        members, shared, by_name = members[order], shared[order], by_name[order]
        # Contexts only filter and break ties, so they are compared a chunk at a time. No chunk splits a tie.
        breaks, start = ((by_name[1:] != by_name[:-1]) | (shared[1:] != shared[:-1])).nonzero()[0] + 1, 0
        while start < len(members):
            after = breaks.searchsorted(start + max(_CONTEXTS_AT_ONCE, start))
            chunk = slice(start, int(breaks[after]) if after < len(breaks) else len(members))
            rows, starts = self.contexts.gather(members[chunk])
            by_context = _best_cosines(query.contexts, self.vectors.take(rows), np.arange(len(rows)), starts)
            columns = (shared[chunk], by_name[chunk], by_context, -members[chunk])
            for roles, name, context, place in sorted(zip(*[c.tolist() for c in columns], strict=True), reverse=True):
                if context > limits.min_context_similarity:
                    yield Match(-place, roles, name, context)
            start = chunk.stop

    def _has_superset(self, name_set: int, query: Query, tiers: Tiers) -> bool:
        """Whether another alternative has all these names and more."""
        if not len(larger := self._supersets(name_set)):
            return False
        larger = larger[tiers.reachable[self.group_of[larger]]]
        parts = (larger[start:end] for start, end in pairwise(_SUPERSET_PARTS) if start < len(larger))
        return any(any(self._ranked(query, part, np.zeros(len(part), np.int16))) for part in parts)

    def _find_supersets(self, name_set: int) -> Indices:
        """The members that have all the names of this set, and more."""
        names = self.names.row(name_set).tolist()
        holders = set.intersection(*(set(self._sets_with.row(name).tolist()) for name in names)) - {name_set}
        return self._bearers.gather(np.array(sorted(holders), np.int64))[0] if holders else _NONE

    def _find_typed(self, types: frozenset[str]) -> NDArray[np.bool_]:
        typed = np.zeros(len(self.groups), bool)
        for kind in types:
            typed[self._by_type.get(kind, _NONE)] = True
        return typed


def _best_cosines(ours: Matrix, matrix: Matrix, rows: Indices, starts: Indices) -> Matrix:
    """For each run of `rows` that begins at one of `starts`, the best cosine between one of them and one of ours.

    FAISS reads the rows where they lie, and takes each product alone, so equal texts tie exactly.
    """
    wanted = np.concatenate([rows] * len(ours))
    cosines = np.empty((len(ours), len(rows)), np.float32)
    arrays = (cosines, ours, matrix, wanted)
    faiss().fvec_inner_products_by_idx(*map(faiss().swig_ptr, arrays), ours.shape[1], *cosines.shape)
    return np.maximum.reduceat(np.maximum.reduce(cosines), starts)


@cache
def faiss() -> Any:
    """FAISS, imported only once the encoder has loaded.

    On macOS, FAISS and torch each bring an OpenMP runtime, and torch crashes if it is loaded second
    (https://github.com/pytorch/pytorch/issues/149201). So torch goes first there even for an encoder that does not
    use it, because the caller may import it later.
    """
    if sys.platform == "darwin":
        import torch  # noqa: F401
    import faiss

    return faiss


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep FAISS to one thread: a search is too small for more, and they would not survive a fork."""
    threads = faiss().omp_get_max_threads()
    faiss().omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss().omp_set_num_threads(threads)


class Ragged:
    """Lists of ids of different lengths, stored in one array."""

    def __init__(self, ids: Indices, sizes: Indices) -> None:
        self.ids, self.sizes, self._starts = ids, sizes, sizes.cumsum() - sizes

    @classmethod
    def of(cls, lists: Iterable[Sequence[int]]) -> Self:
        rows = list(lists)
        return cls(np.array([i for row in rows for i in row], np.int64), np.array(list(map(len, rows)), np.int64))

    @classmethod
    def places_of(cls, ids: Indices) -> Self:
        """For each id, the places at which it stands."""
        return cls(ids.argsort(kind="stable"), np.bincount(ids))

    def inverted(self) -> "Ragged":
        """For each id, the lists that hold it."""
        places = Ragged.places_of(self.ids)
        return Ragged(np.arange(len(self.sizes)).repeat(self.sizes)[places.ids], places.sizes)

    def row(self, row: int) -> Indices:
        return self.ids[self._starts[row] :][: self.sizes[row]]

    def gather(self, rows: Indices) -> tuple[Indices, Indices]:
        """These lists end to end, and where each begins."""
        sizes = self.sizes[rows]
        starts = sizes.cumsum() - sizes
        shifts = (self._starts[rows] - starts).repeat(sizes)
        return self.ids[shifts + np.arange(len(shifts))], starts


def _postings(keys_of_each: Iterable[Iterable[K]]) -> dict[K, Indices]:
    postings = defaultdict(list)
    for position, keys in enumerate(keys_of_each):
        for key in keys:
            postings[key].append(position)
    return {key: np.array(positions, np.int64) for key, positions in postings.items()}
