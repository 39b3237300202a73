"""The search of a large pool: a FAISS index picks a shortlist out of each large tier, which is then ranked exactly."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from relcf.methods.covered.search import Index, Indices, Query, Tiers, faiss

# A tier with more names than this is searched in the index's nearest cells, as many as hold about this many of them.
SCANNED = 2048
_LEAST_SHARE_OF_CELLS = 1 / 16
# Guards may pass over 300 candidates, and contexts turn down a quarter.
_SHORTLIST = 400
# Countries have thousands of bearers, which tie on their names. A few are enough for one of their contexts to pass.
_BEARERS, _CROWD = 4, 128
# The error that 8-bit codes may give a cosine.
_SLACK = 0.004
_NAMES_A_CELL, _AT_ONCE = 40, 1 << 14


class _Tier(NamedTuple):
    """Members, and the rows of all their names end to end. If there are many, `bitmap` has a bit for each row."""

    members: Indices
    rows: Indices
    starts: Indices
    bitmap: NDArray[np.uint8] | None


class ShortlistIndex(Index):
    """An inverted file of the pool's distinct names, with a byte for each dimension.

    The best candidate is not the nearest name, but the nearest below `max_name_similarity`. So this takes every name in
    the probed cells, where a top-k query would return synonyms. The seed of its k-means is fixed.
    """

    kind = "index"

    def __init__(self, exact: Index) -> None:
        vars(self).update(vars(exact))  # The two share their tables.
        self.exact, self._supersets = exact, lru_cache(1 << 14)(self._find_supersets)
        rows, matrix = np.unique(self.names.ids), self.vectors.matrix
        self._rows, self._tier = int(rows[-1]) + 1, lru_cache(128)(self._find_tier)
        cells = max(1, min(2 * math.isqrt(len(rows)), len(rows) // _NAMES_A_CELL))
        self._ivf = faiss().index_factory(matrix.shape[1], f"IVF{cells},SQ8", faiss().METRIC_INNER_PRODUCT)
        self._ivf.cp.min_points_per_centroid = 1  # Or FAISS prints a warning for a tiny pool.
        self._ivf.train(matrix[np.random.default_rng(0).permutation(rows)[: cells * _NAMES_A_CELL]])
        for part in np.array_split(rows, -(-len(rows) // _AT_ONCE)):
            self._ivf.add_with_ids(matrix[part], part)

    def _to_compare(self, query: Query, tiers: Tiers, start: int, end: int) -> tuple[Indices, NDArray[np.int16]]:
        # Only the last tier of a batch can be large.
        last = max(start, int(np.count_nonzero(tiers.shared > tiers.shared[end - 1])))
        if self.members.sizes[tiers.groups[last:end]].sum() <= _CROWD:
            return super()._to_compare(query, tiers, start, end)
        (members, shared), tier = super()._to_compare(query, tiers, start, last), self._tier(tiers, last, end)
        chosen = tier.members if tier.bitmap is None else self._shortlist(query, tier)
        return np.concatenate([members, chosen]), np.concatenate([shared, tiers.shared[last].repeat(len(chosen))])

    def _find_tier(self, tiers: Tiers, start: int, end: int) -> _Tier:
        members = self._few_bearers(self.members.gather(tiers.groups[start:end])[0])
        rows, starts = self.names.gather(self.name_set_of[members])
        is_large = np.count_nonzero(marked := self._marked(rows)) > SCANNED
        return _Tier(members, rows, starts, np.packbits(marked, bitorder="little") if is_large else None)

    def _find_supersets(self, name_set: int) -> Indices:
        larger = super()._find_supersets(name_set)
        return larger[:: -(-len(larger) // SCANNED)] if len(larger) else larger

    def _few_bearers(self, members: Indices) -> Indices:
        """The members, with only a few for each set of names. One pass does it: the last write to a slot stays."""
        places = np.arange(len(members))
        slots = self.name_set_of[members] * _BEARERS + places % _BEARERS
        holders = np.empty(len(self.names.sizes) * _BEARERS, np.int32)
        holders[slots] = places
        return members[holders[slots] == places]

    def _shortlist(self, query: Query, tier: _Tier) -> Indices:
        limits, share = query.thresholds, max(SCANNED / len(tier.rows), _LEAST_SHARE_OF_CELLS)
        only = faiss().IDSelectorBitmap(tier.bitmap)
        options = faiss().SearchParametersIVF(sel=only, nprobe=math.ceil(share * self._ivf.nlist))
        _, cosines, rows = self._ivf.range_search(query.names, limits.min_name_similarity - _SLACK, params=options)
        allowed = (cosines < limits.max_name_similarity + _SLACK).nonzero()[0]
        best = allowed[(-cosines[allowed]).argsort(kind="stable")[:_SHORTLIST]]
        return tier.members[np.logical_or.reduceat(self._marked(rows[best])[tier.rows], tier.starts)]

    def _marked(self, rows: Indices) -> NDArray[np.bool_]:
        marked = np.zeros(self._rows, bool)
        marked[rows] = True
        return marked
