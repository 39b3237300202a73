"""`relcf.blind`: an extractor that sees only invented names, and answers with the real ones."""

import inspect
import os
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from relcf.auditing.extractors import function_id
from relcf.auditing.questions import Example
from relcf.blinding.blinder import Blinder, Hidden
from relcf.errors import RelcfError, quoted
from relcf.renaming.find import DEFAULT_FINDER
from relcf.renaming.link import Spans
from relcf.renaming.renamer import Renamer


def blind(
    extractor: Any,
    *,
    votes: int = 1,
    seed: int = 0,
    finder: str | os.PathLike[str] | Callable[[str], Spans] = DEFAULT_FINDER,
    names: Any = "invented",
    keep: Collection[str] = (),
    language: str | None = None,
) -> Any:
    """Make an extractor answer from the text: rename the text, ask, and put the real names back into the answer.

    ```python
    reader = relcf.blind(extract)
    reader("Tim Cook runs Apple.")  # [("Tim Cook", "runs", "Apple")]
    ```

    The result is used as the extractor was, from any thread. Its `counts` say what was left out, and why.

    Args:
        extractor: A function of an `Example`, plain or async; LangChain's `LLMGraphTransformer`; or one of LlamaIndex's
            path extractors. A blinded function also takes a string.
        votes: Ask under this many renamings, and keep the triples that over half of them give.
        seed: The first renaming is that of `rename(text, seed=seed)`, and further votes take the next seeds.
        finder, names, keep, language: As in `Renamer`.
    """
    blinder = Blinder(Renamer(finder, names, keep, language), votes, seed)
    if is_graph_transformer(extractor):
        from relcf.blinding.langchain import BlindGraphTransformer

        return BlindGraphTransformer(extractor, blinder)
    if is_path_extractor(extractor):
        from relcf.blinding.llama_index import BlindPathExtractor

        return BlindPathExtractor(extractor=extractor, blinder=blinder, settings=repr(blinder))
    if hasattr(extractor, "blinder"):
        raise RelcfError("This extractor is blinded already.")
    if not callable(extractor) or hasattr(extractor, "acall"):
        raise RelcfError(
            f"{quoted(extractor)} is not a function, an LLMGraphTransformer, or a path extractor that asks a model."
        )
    return _blind_function(extractor, blinder)


def is_graph_transformer(given: Any) -> bool:
    return hasattr(given, "process_response") and hasattr(given, "chain")


def is_path_extractor(given: Any) -> bool:
    """One without a model, such as `ImplicitPathExtractor`, reads no names."""
    return hasattr(given, "acall") and hasattr(given, "llm")


class _Text(str):
    """A string that is an example too, so that a function may take either."""

    text: str
    entities: list[str]
    relations: list[str]


def _blind_function(function: Callable[..., Any], blinder: Blinder) -> Any:
    def call(example: Example, given: Example | str, args: Any, kwargs: Any) -> Any:
        if not isinstance(given, str):
            return function(example, *args, **kwargs)
        text = _Text(example.text)
        vars(text).update(vars(example))
        return function(text, *args, **kwargs)

    def read(example: Example | str, /, *args: Any, **kwargs: Any) -> Any:
        hidden = blinder.hide(example)
        answers = [call(one, example, args, kwargs) for one in hidden.examples]
        # A lambda round an async client is no coroutine function, but returns a coroutine.
        return _when_done(hidden, answers) if inspect.isawaitable(answers[0]) else hidden.answer(answers)

    async def read_async(example: Example | str, /, *args: Any, **kwargs: Any) -> Any:
        hidden, answers = await blinder.ask(example, lambda one: call(one, example, args, kwargs))
        return hidden.answer(answers)

    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    reader: Any = read_async if is_async else read
    inner = function_id(function, None)
    reader.__name__ = f"blind({inner.name})"
    reader.__qualname__ = f"blind({inner.sha256}, {blinder})"  # So that an audit resumes no other one's answers.
    reader.__doc__ = function.__doc__
    reader.blinder = blinder
    reader.counts = blinder.counts
    return reader


async def _when_done(hidden: Hidden, answers: list[Awaitable[Any]]) -> Any:
    return hidden.answer([await answer for answer in answers])
