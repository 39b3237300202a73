"""What the libraries' graphs share: nodes and edges with properties, and replies that they pass over in silence."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from relcf.auditing.chat import MAX_FACTS
from relcf.auditing.matching import Relations
from relcf.auditing.questions import Question
from relcf.auditing.replies import read_reply
from relcf.backends.llm.chat import Reply
from relcf.blinding.blinder import Hidden
from relcf.dataset.pairing import AS_GIVEN


class Graph(NamedTuple):
    """Nodes and edges are a library's pydantic models. Each has `properties`, and a node has an `id`."""

    nodes: list[Any]
    edges: list[Any]


def restored_graph(hidden: Hidden, graphs: Sequence[Graph], triple: Callable[[Any], tuple[str, str, str]]) -> Graph:
    """One graph under the real names, from each vote's. `triple` reads an edge, whose ends are ids of nodes."""
    restored = [_restored(hidden, graph, vote, triple) for vote, graph in enumerate(graphs)]
    if len(restored) == 1:
        return restored[0]
    edges = hidden.agreed([graph.edges for graph in restored], triple)
    by_id = [{str(node.id): node for node in reversed(graph.nodes)} for graph in restored]
    votes = Counter(id for nodes in by_id for id in reversed(nodes))
    ends = {end for edge in edges for end in triple(edge)[::2]}
    kept = [id for id in votes if id in ends or 2 * votes[id] > len(graphs)]
    return Graph([next(nodes[id] for nodes in by_id if id in nodes) for id in kept], edges)


def _restored(hidden: Hidden, graph: Graph, vote: int, triple: Callable[[Any], tuple[str, str, str]]) -> Graph:
    def restored(part: Any, names: Sequence[str]) -> list[Any]:
        """A property that cannot be restored costs only itself."""
        kept = hidden.restored([part.model_copy(update={"properties": {}})], vote, lambda _: names)
        return [
            one.model_copy(update={"properties": dict(hidden.restored(part.properties.items(), vote))}) for one in kept
        ]

    nodes = [(str(node.id), restored(node, [str(node.id)])) for node in graph.nodes]
    left_out = {id for id, _ in nodes} - {id for id, kept in nodes if kept}
    edges = []
    for edge in graph.edges:
        ends = triple(edge)[::2]
        kept = restored(edge, ends)
        if left_out.isdisjoint(ends):
            edges += kept
        else:  # A store may refuse an edge whose node is missing.
            hidden.count("unrestorable", len(kept))
    return Graph([node for _, kept in nodes for node in kept], edges)


def facts_in(reply: str) -> int | None:
    """How many facts a reply has as an audit reads it, or None if it is no answer."""
    answer = read_reply(Reply(reply), Question.of_text("", ()), Relations({}, AS_GIVEN), MAX_FACTS).answer
    return len(answer) if isinstance(answer, list) else None
