"""LangChain's `LLMGraphTransformer`, from `langchain_neo4j` or `langchain_experimental`."""

import asyncio
import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain_core.documents import Document
from langchain_core.runnables import RunnableConfig, RunnableLambda

from relcf.auditing.extractors import Unreadable
from relcf.blinding.blinder import Blinder, Hidden
from relcf.blinding.graphs import Graph, restored_graph, says_no_facts

# How the providers say that a reply was cut off.
_ENDINGS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_UNFINISHED = ("length", "max_tokens", "incomplete", "content_filter", "safety", "refusal", "error")


class _Result(NamedTuple):
    graph: Any
    is_a_failure: bool


class BlindGraphTransformer:
    """Takes a transformer's place. Each graph's `source` is the caller's own document."""

    def __init__(self, transformer: Any, blinder: Blinder) -> None:
        self.transformer = transformer
        self.blinder = blinder
        self.counts = blinder.counts

    def convert_to_graph_documents(self, documents: Sequence[Any], config: RunnableConfig | None = None) -> list[Any]:
        return [self.process_response(document, config) for document in documents]

    async def aconvert_to_graph_documents(
        self, documents: Sequence[Any], config: RunnableConfig | None = None
    ) -> list[Any]:
        return await asyncio.gather(*(self.aprocess_response(document, config) for document in documents))

    def process_response(self, document: Document, config: RunnableConfig | None = None) -> Any:
        return self.result(document, config).graph

    async def aprocess_response(self, document: Document, config: RunnableConfig | None = None) -> Any:
        async def ask(example: Any) -> _Result:
            watched = _Watched(self.transformer)
            return watched.result(await watched.copy.aprocess_response(_with_text(document, example.text), config))

        return self._restored(document, *await self.blinder.ask(document.page_content, ask)).graph

    def result(self, document: Document, config: RunnableConfig | None = None) -> _Result:
        hidden = self.blinder.hide(document.page_content)
        results = [_ask(self.transformer, _with_text(document, one.text), config) for one in hidden.examples]
        return self._restored(document, hidden, results)

    def _restored(self, document: Document, hidden: Hidden, results: Sequence[_Result]) -> _Result:
        failed = any(result.is_a_failure for result in results)
        hidden.count("failed", failed)
        graphs = [Graph(result.graph.nodes, result.graph.relationships) for result in results]
        nodes, edges = Graph([], []) if failed else restored_graph(hidden, graphs, _triple)
        # A store merges nodes by id, so a name is written as the transformer would have written it.
        if getattr(self.transformer, "_function_call", False):
            for node in [*nodes, *(end for edge in edges for end in (edge.source, edge.target))]:
                node.id = node.id.title() if isinstance(node.id, str) else node.id
        graph = results[0].graph.model_copy(update={"nodes": nodes, "relationships": edges, "source": document})
        return _Result(graph, failed)


class _Watched:
    """A copy of a transformer for one call, which notes the reply before the library reads it."""

    def __init__(self, transformer: Any) -> None:
        self._replies: list[Any] = []
        self.copy = copy.copy(transformer)
        self.copy.chain = transformer.chain | self._note

    def _note(self, reply: Any) -> Any:
        self._replies.append(reply)
        return reply

    def result(self, graph: Any) -> _Result:
        return _Result(graph, any(self._is_a_failure(reply, graph) for reply in self._replies))

    def _is_a_failure(self, reply: Any, graph: Any) -> bool:
        message = reply["raw"] if isinstance(reply, dict) else reply
        ending = getattr(message, "response_metadata", {})
        if any(str(ending.get(key)).lower() in _UNFINISHED for key in _ENDINGS):
            return True
        if graph.nodes or graph.relationships:
            return False
        if isinstance(reply, dict) and reply["parsed"] is not None:
            return False
        lenient = copy.copy(self.copy)  # It may have read the reply, and allowed none of it.
        lenient.strict_mode = False
        lenient.chain = RunnableLambda(lambda _: reply)
        if lenient.process_response(Document("")).nodes:
            return False
        return isinstance(reply, dict) or not says_no_facts(reply if isinstance(reply, str) else str(reply.text))


def triples(transformer: Any, text: str) -> list[tuple[str, str, str]]:
    document = Document(text)
    is_blind = isinstance(transformer, BlindGraphTransformer)
    graph, is_a_failure = transformer.result(document) if is_blind else _ask(transformer, document, None)
    if is_a_failure:
        raise Unreadable("got a reply that was cut off, or that LangChain could not read")
    return list(map(_triple, graph.relationships))


def _ask(transformer: Any, document: Document, config: RunnableConfig | None) -> _Result:
    watched = _Watched(transformer)
    return watched.result(watched.copy.process_response(document, config))


def _with_text(document: Document, text: str) -> Document:
    return document.model_copy(update={"page_content": text})


def _triple(relationship: Any) -> tuple[str, str, str]:
    return str(relationship.source.id), relationship.type, str(relationship.target.id)
