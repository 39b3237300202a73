"""Algorithms 1 and 2 of the paper, with no guard: a donor's names go into the text as they are."""

import dataclasses
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, tee
from typing import NamedTuple

from relcf.backends.embedding.vectors import Vectors
from relcf.methods.counterfactuals import DocumentCounterfactual, Origin, Reject, Replacement
from relcf.methods.covered.cleanup import Cleaned
from relcf.methods.covered.coverage import Coverage, new_title
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.pool import Candidate, Pool
from relcf.methods.covered.search import Thresholds
from relcf.methods.covered.settings import CoveredSettings
from relcf.methods.edit import WordEdit, WordSpan, apply

# No draw goes further down the ranking, whatever `best` is.
_DEEPEST = 12


class Swap(NamedTuple):
    """A node, its alternative, and the new name for each of its old ones."""

    node: Node
    candidate: Candidate
    names: dict[str, str]


class PaperSampler:
    """Algorithm 1, the counterfactual example generator. The paper lists every document, and this draws one of them."""

    def __init__(self, cleaned: Cleaned, nodes: Sequence[Node], pool: Pool, settings: CoveredSettings) -> None:
        self._cleaned = cleaned
        self._nodes = nodes
        self._vectors = pool.vectors
        self._settings = settings
        self._coverage = Coverage(cleaned.document)
        self._alternatives = {node: pool.candidates(node) for node in nodes}  # GetAlts, which is lazy.

    def sample(self, origin: Origin, rng: random.Random) -> DocumentCounterfactual | Reject:
        coverage, settings = self._coverage, self._settings
        if not coverage.triples:
            return Reject(origin, "no-triples", "there is no relation to make counterfactual")
        swaps: dict[int, Swap] = {}  # The EditTuple, with what each of its nodes became.
        for node in rng.sample(self._nodes, len(self._nodes)):
            is_needed = coverage.affected(swaps) <= settings.min_affected
            if (is_needed or rng.random() < settings.extra_share) and (alternative := self._one_of_the_best(node, rng)):
                swaps[node.entity] = swap_of(node, alternative, self._vectors)
        if not swaps:
            return Reject(origin, "no-candidates", "no entity has a fitting replacement")
        if shortfall := coverage.shortfall(swaps, settings.min_affected, needs_subject=False):
            return Reject(origin, "too-few-affected", shortfall)
        return replace(self._cleaned, swaps.values(), origin, keep_title=settings.preset == "paper")

    def _one_of_the_best(self, node: Node, rng: random.Random) -> Candidate | None:
        """A uniform choice among the first M_N alternatives, or among all if there are fewer."""
        # The copy that is kept stays at the first, so all the variants share one search.
        self._alternatives[node], alternatives = tee(self._alternatives[node])
        rank = rng.randrange(self._settings.best)
        found = list(islice(alternatives, min(rank + 1, _DEEPEST)))
        return found[rank] if rank < len(found) else rng.choice(found) if found else None


def get_alternatives(entity: Node, pool: Sequence[Node], vectors: Vectors, thresholds: Thresholds) -> list[Node]:
    """Algorithm 2, GetAlts, line by line. A build runs `search.Index.alternatives`, which the tests hold to this."""

    def best_cosine(these: Iterable[str], those: Iterable[str]) -> float:
        ours, theirs = vectors.of(these).astype(float), vectors.of(those)
        return max(float(a @ b) for a in ours for b in theirs)

    found = []
    for candidate in pool:
        by_roles = len(candidate.roles & entity.roles)
        if by_roles == 0 or candidate.title == entity.title or not candidate.types & entity.types:
            continue
        by_name = best_cosine(entity.names, candidate.names)
        by_context = best_cosine(entity.contexts, candidate.contexts)
        if (
            thresholds.min_name_similarity < by_name < thresholds.max_name_similarity
            and thresholds.min_context_similarity < by_context
        ):
            found.append((candidate, by_roles, by_name, by_context))
    found.sort(key=lambda row: row[1:], reverse=True)  # Stable, so ties keep their order in the pool.
    first_of_each: dict[frozenset[str], Node] = {}
    for candidate, *_ in found:
        first_of_each.setdefault(frozenset(candidate.names), candidate)
    return [node for names, node in first_of_each.items() if not any(names < other for other in first_of_each)]


def swap_of(node: Node, candidate: Candidate, vectors: Vectors) -> Swap:
    """Each name takes the alternative's name that is most like it (the paper's footnote 2)."""
    theirs = list(candidate.donor.names)
    closest = {old: theirs[(vectors.of(theirs) @ vectors.of([old])[0]).argmax()] for old in node.names}
    return Swap(node, candidate, closest)


def replace(cleaned: Cleaned, swaps: Iterable[Swap], origin: Origin, *, keep_title: bool) -> DocumentCounterfactual:
    """The paper's Replace, for all of an EditTuple at once."""
    swaps = sorted(swaps, key=lambda swap: swap.node.entity)
    document = apply(cleaned.document, {edit for swap in swaps for edit in _edits(swap)})
    replacements = tuple(map(_replacement, swaps))
    if not keep_title:
        old_names = [name for replacement in replacements for name in replacement.original]
        title = new_title(document.entities, Coverage(cleaned.document).subject, old_names)
        document = dataclasses.replace(document, title=title)
    return DocumentCounterfactual(origin, document, cleaned.entity_map, replacements)


def _edits(swap: Swap) -> Iterator[WordEdit]:
    for mention in swap.node.document.entities[swap.node.entity]:
        new = swap.names[mention.name]
        yield WordEdit(WordSpan.of(mention), tuple(filter(str.strip, swap.candidate.donor.names[new])), new)


def _replacement(swap: Swap) -> Replacement:
    new, donor = tuple(dict.fromkeys(swap.names.values())), swap.candidate.donor
    old = tuple(name for name in swap.names if name not in new)
    return Replacement(swap.node.entity, old, new, donor.split, donor.title, swap.candidate.reason)
