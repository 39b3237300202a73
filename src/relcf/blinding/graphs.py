"""What the libraries' graphs share: nodes and edges with properties, and replies that they pass over in silence."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from relcf.auditing.chat import MAX_FACTS
from relcf.auditing.matching import Relations
from relcf.auditing.questions import Question
from relcf.auditing.replies import read_reply
from relcf.backends.llm.chat import Reply
from relcf.blinding.blinder import Hidden
from relcf.blinding.votes import majority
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
    ends = {end for edge in edges for end in triple(edge)[::2]}
    nodes, _ = majority([graph.nodes for graph in restored], lambda node: str(node.id))
    others = {str(node.id): node for graph in restored for node in graph.nodes}
    for node in nodes:
        others.pop(str(node.id), None)
    hidden.count("outvoted", len(others.keys() - ends))
    return Graph([*nodes, *(node for id, node in others.items() if id in ends)], edges)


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


def says_no_facts(reply: str) -> bool:
    """Whether an audit would read a reply as the answer that there are none."""
    return read_reply(Reply(reply), Question.of_text("", ()), Relations({}, AS_GIVEN), MAX_FACTS).answer == []
