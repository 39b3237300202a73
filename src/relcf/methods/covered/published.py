"""The drawing of the authors' own script, which made the published Re-DocRED-CF. The paper prints another."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from relcf.methods.counterfactuals import DocumentCounterfactual, Origin, Reject
from relcf.methods.covered import paper
from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.coverage import Coverage
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.pool import Pool
from relcf.methods.covered.settings import CoveredSettings

_MOST_ENTITIES, _DOCUMENTS_PER_SET, _COLLISION = 10, 3, 0.5


class _Choice(NamedTuple):
    """Swaps, by their places in the list of all, and a bit for each swap that would collide with their new names."""

    swaps: tuple[int, ...]
    blocked: int


class PublishedSampler:
    """Deals the counterfactuals of one document, each once."""

    def __init__(self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, settings: CoveredSettings) -> None:
        self._cleaned = cleaned
        self._pool = pool
        self._settings = settings
        self._coverage = Coverage(cleaned.document)
        busiest = sorted(nodes, key=lambda node: -self._coverage.ends[node.entity])[:_MOST_ENTITIES]
        self._swaps = [swap for node in busiest for swap in islice(self._find_swaps(node), settings.best)]
        self._place_of_row = [place for place, swap in enumerate(self._swaps) for _ in swap.names]
        self._new_vectors = pool.vectors.of(name for swap in self._swaps for name in swap.names.values())
        self._deck: list[_Choice] | None = None

    def sample(self, origin: Origin, rng: random.Random) -> DocumentCounterfactual | Reject:
        if not self._cleaned.document.triples:
            return Reject(origin, "no-triples", "there is no relation to make counterfactual")
        if not self._swaps:
            return Reject(origin, "no-candidates", "no entity has a replacement within the thresholds")
        is_first = self._deck is None
        if self._deck is None:
            self._deck = list(self._grow(rng))
            rng.shuffle(self._deck)
        if not self._deck:
            detail = f"no {'' if is_first else 'further '}draw replaces over {self._settings.min_affected:.0%}"
            return Reject(origin, "too-few-affected", f"{detail} of the triples' ends")
        swaps = [self._swaps[place] for place in self._deck.pop().swaps]
        return paper.replace(self._cleaned, swaps, origin, keep_title=False)

    def _find_swaps(self, node: Node) -> Iterator[paper.Swap]:
        candidates = (one for one in self._pool.candidates(node) if one.donor.names.keys().isdisjoint(node.names))
        return (paper.swap_of(node, candidate, self._pool.vectors) for candidate in candidates)

    def _grow(self, rng: random.Random) -> Iterator[_Choice]:
        """Add one entity at a time to each set of replaced entities, and keep a few random documents for each set."""
        entity_of = [swap.node.entity for swap in self._swaps]
        old_names = [tuple(dict.fromkeys(m.name for m in entity)) for entity in self._cleaned.document.entities]
        blocked_by_new = [self._collisions(swap.node.entity, tuple(swap.names.values())) for swap in self._swaps]
        blocked_by_old = [self._collisions(e, names) for e, names in enumerate(old_names)]
        places_of = {e: [i for i, owner in enumerate(entity_of) if owner == e] for e in dict.fromkeys(entity_of)}
        level: dict[frozenset[int], list[_Choice]] = {frozenset(): [_Choice((), 0)]}
        while level:
            grown: dict[frozenset[int], list[tuple[_Choice, int]]] = {}
            for replaced, choices in level.items():
                standing = 0
                for e, bits in enumerate(blocked_by_old):
                    standing |= 0 if e in replaced else bits
                for choice, e in ((choice, e) for choice in choices for e in places_of if e not in replaced):
                    blocked = standing | choice.blocked
                    if free := [(choice, place) for place in places_of[e] if not blocked >> place & 1]:
                        grown.setdefault(replaced | {e}, []).extend(free)
            level = {
                replaced: [
                    _Choice((*choice.swaps, place), choice.blocked | blocked_by_new[place])
                    for choice, place in rng.sample(options, min(len(options), _DOCUMENTS_PER_SET))
                ]
                for replaced, options in grown.items()
            }
            for replaced, choices in level.items():
                if self._coverage.share_of_ends(replaced) > self._settings.min_affected:
                    yield from choices

    def _collisions(self, entity: int, names: tuple[str, ...]) -> int:
        """A bit for each swap of another entity that has a new name too like one of these."""
        cosines = (self._new_vectors @ self._pool.vectors.of(names).T).max(axis=1)
        places = {self._place_of_row[row] for row in (cosines > _COLLISION).nonzero()[0].tolist()}
        return sum(1 << place for place in places if self._swaps[place].node.entity != entity)
