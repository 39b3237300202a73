"""LlamaIndex's path extractors, which put a graph into each node's metadata."""

import asyncio
from collections.abc import Sequence
from typing import Any

from llama_index.core.async_utils import run_jobs
from llama_index.core.graph_stores.types import KG_NODES_KEY, KG_RELATIONS_KEY, EntityNode
from llama_index.core.indices.property_graph.utils import default_parse_triplets_fn
from llama_index.core.schema import BaseNode, MetadataMode, TextNode, TransformComponent
from pydantic import Field, SerializeAsAny

from relcf.auditing.extractors import Unreadable
from relcf.blinding.blinder import Blinder, Counts
from relcf.blinding.graphs import Graph, restored_graph, says_no_facts


class BlindPathExtractor(TransformComponent):
    """Takes an extractor's place. Like it, it adds to the metadata of the caller's nodes, and changes nothing else."""

    extractor: SerializeAsAny[TransformComponent]
    blinder: Blinder = Field(exclude=True)
    settings: str  # A pipeline's cache tells its steps apart by their fields.

    @classmethod
    def class_name(cls) -> str:
        return "BlindPathExtractor"

    @property
    def counts(self) -> Counts:
        return self.blinder.counts

    def __call__(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> Sequence[BaseNode]:
        return asyncio.run(self.acall(nodes, show_progress))

    async def acall(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> Sequence[BaseNode]:
        workers = getattr(self.extractor, "num_workers", 1)
        return await run_jobs(list(map(self._extract, nodes)), show_progress, workers, "Extracting paths, blinded")

    async def graph(self, text: str, *, raise_on_error: bool = True) -> Graph:
        hidden = await asyncio.to_thread(self.blinder.hide, text)
        try:
            graphs = [await _ask(self.extractor, example.text) for example in hidden.examples]
        except ValueError:  # The kind that the library passes over.
            hidden.count("failed", not raise_on_error)
            if raise_on_error:
                raise
            return Graph([], [])
        nodes, edges = restored_graph(hidden, graphs, _triple)
        # A store merges nodes by id, so a name is written as the extractor would have written it.
        spelt = str.capitalize if getattr(self.extractor, "parse_fn", None) is default_parse_triplets_fn else str
        for node in (node for node in nodes if isinstance(node, EntityNode)):
            node.name = spelt(node.name)
        for edge in edges:
            edge.label = spelt(edge.label)
            edge.source_id, edge.target_id = (EntityNode(name=spelt(end)).id for end in _triple(edge)[::2])
        return Graph(nodes, edges)

    async def _extract(self, node: BaseNode) -> BaseNode:
        metadata = {key: value for key, value in node.metadata.items() if key not in (KG_NODES_KEY, KG_RELATIONS_KEY)}
        # The model is shown metadata too, such as a title, so that is renamed with the text.
        text = node.model_copy(update={"metadata": metadata}).get_content(MetadataMode.LLM)
        graph = await self.graph(text, raise_on_error=getattr(self.extractor, "raise_on_error", False))
        for key, parts in zip((KG_NODES_KEY, KG_RELATIONS_KEY), graph, strict=True):
            for part in parts:
                part.properties = part.properties | metadata
            node.metadata[key] = [*node.metadata.get(key, ()), *parts]
        return node


def with_own_client(extractor: Any) -> TransformComponent:
    """A copy for an audit's event loop. OpenAI's connections stay tied to their loop, and fail in another."""
    if isinstance(extractor, BlindPathExtractor):
        return extractor.model_copy(update={"extractor": with_own_client(extractor.extractor)})
    if not getattr(extractor.llm, "reuse_client", False):
        return extractor
    llm = extractor.llm.model_copy()
    llm._aclient = None
    return extractor.model_copy(update={"llm": llm})


async def triples(extractor: TransformComponent, text: str) -> list[tuple[str, str, str]]:
    graph = await (extractor.graph(text) if isinstance(extractor, BlindPathExtractor) else _ask(extractor, text))
    return list(map(_triple, graph.edges))


async def _ask(extractor: Any, text: str) -> Graph:
    """Raises where the library would give an empty graph for a failed call, or for a reply that it cannot read."""
    replies = []

    def parse(reply: str) -> Any:
        replies.append(reply)
        return extractor.parse_fn(reply)

    changes = {name: new for name, new in (("raise_on_error", True), ("parse_fn", parse)) if hasattr(extractor, name)}
    [node] = await extractor.model_copy(update=changes).acall([TextNode(text=text)])
    graph = Graph(node.metadata.get(KG_NODES_KEY, []), node.metadata.get(KG_RELATIONS_KEY, []))
    if "parse_fn" in changes and not any(graph) and not (replies and says_no_facts(replies[-1])):
        raise Unreadable("got no reply that LlamaIndex could read")
    return graph


def _triple(relation: Any) -> tuple[str, str, str]:
    return relation.source_id, relation.label, relation.target_id
