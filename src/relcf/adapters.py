"""Other libraries' extractors as functions that `relcf.audit` takes. Neither library is imported until it is used."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from relcf.auditing.questions import Example
from relcf.blinding import is_graph_transformer, is_path_extractor
from relcf.errors import RelcfError, quoted

__all__ = ["langchain", "llama_index"]

Triples = list[tuple[str, str, str]]
F = TypeVar("F", bound=Callable[..., Any])


def langchain(transformer: Any) -> Callable[[Example | str], Triples]:
    """An `LLMGraphTransformer`, plain or blinded, as a function from an example or a string to triples.

    ```python
    relcf.audit(relcf.adapters.langchain(transformer), "texts/")
    ```

    It raises where LangChain would turn a reply that it cannot read into an empty graph.
    """
    if not is_graph_transformer(getattr(transformer, "transformer", transformer)):
        raise RelcfError(f"{quoted(transformer)} is not one of LangChain's LLMGraphTransformers.")
    from relcf.blinding.langchain import triples

    def extract(example: Example | str) -> Triples:
        return triples(transformer, _text(example))

    return _named(extract, transformer)


def llama_index(extractor: Any) -> Callable[[Example | str], Awaitable[Triples]]:
    """A path extractor of LlamaIndex, plain or blinded, as an async function from an example or a string to triples.

    ```python
    relcf.audit(relcf.adapters.llama_index(extractor), "texts/")
    ```

    It raises where LlamaIndex would turn a failed call, or a reply that it cannot read, into an empty graph.
    """
    if not is_path_extractor(getattr(extractor, "extractor", extractor)):
        raise RelcfError(f"{quoted(extractor)} is not one of LlamaIndex's path extractors that ask a model.")
    from relcf.blinding.llama_index import triples, with_own_client

    own = with_own_client(extractor)

    async def extract(example: Example | str) -> Triples:
        return await triples(own, _text(example))

    return _named(extract, extractor)


def _text(example: Example | str) -> str:
    if not isinstance(text := getattr(example, "text", example), str):
        raise RelcfError(f"An adapter takes a string, or an example with a `text`, not {quoted(example)}.")
    return text


def _named(function: F, adapted: Any) -> F:
    """An audit shows this name, and resumes only the answers of a function with the same one."""
    function.__name__ = type(adapted).__name__
    function.__qualname__ = f"{function.__name__}({getattr(adapted, 'blinder', '')})"
    return function
