"""Algorithm 2 of the COVERED paper, line by line, with no thought for speed. The tests hold the search to it."""

from collections.abc import Iterable, Sequence

from relcf.backends.embedding.vectors import Vectors
from relcf.methods.covered.nodes import Node
from relcf.methods.covered.search import Thresholds


def get_alternatives(entity: Node, pool: Sequence[Node], vectors: Vectors, thresholds: Thresholds) -> list[Node]:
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
