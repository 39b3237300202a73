"""Hiding a text's names from an extractor, and putting them back into what it answers."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from threading import Lock
from typing import Any, NoReturn, TypeVar

from relcf.auditing.extractors import without_arrays
from relcf.auditing.matching import Statement
from relcf.auditing.questions import Example
from relcf.auditing.samples import names_in, whole_number
from relcf.blinding.shapes import are_triples, statement_of
from relcf.blinding.votes import majority, vote_key
from relcf.errors import RelcfError, get_logger, quoted
from relcf.renaming.analyse import Analysis
from relcf.renaming.find import DEFAULT_FINDER
from relcf.renaming.nested import map_parts
from relcf.renaming.renamer import Renamed, Renamer

logger = get_logger(__name__)

T = TypeVar("T")

_RENAMING = Lock()  # Threads would each load the finder, and a user's own need not be safe for them.
_COUNTING = Lock()
_WARNINGS = {
    "unrenamed": "No name in a text could be changed, so it was asked about as it is.",
    "unrestorable": "Part of an answer was left out, because an invented name in it could not be restored.",
    "recognised": "Part of an answer was left out, because it gives a real name that the model was not shown.",
    "failed": "A reply could not be read, so its text has an empty graph.",
}


@dataclass
class Counts:
    """What a blinded extractor has done so far. The first of each kind of loss is also a warning.

    Attributes:
        texts: The texts that it was given.
        unrenamed: Those in which no name could be changed.
        failed: Those that got an empty graph, because a library could not read its model's reply.
        unrestorable: The triples, nodes and properties left out, because part of an invented name stayed in them.
        recognised: Those left out because they give a real name that the model was not shown.
        outvoted: The triples and nodes left out because most renamings did not give them.
    """

    texts: int = 0
    unrenamed: int = 0
    failed: int = 0
    unrestorable: int = 0
    recognised: int = 0
    outvoted: int = 0


class Blinder:
    """The settings and counts that all calls of one blinded extractor share."""

    def __init__(self, renamer: Renamer, votes: int, seed: int) -> None:
        self.counts = Counts()
        self.renamer = renamer
        first = whole_number("--seed", seed, least=0)
        self.seeds = range(first, first + whole_number("--votes", votes, least=1))
        self._has_met_another_language = False

    def __repr__(self) -> str:
        return f"votes {len(self.seeds)}, seed {self.seeds.start}, {self.renamer.options}"

    def hide(self, given: Example | str) -> "Hidden":
        text = given if isinstance(given, str) else getattr(given, "text", None)
        if not isinstance(text, str):
            raise RelcfError(f"A blinded function takes a string, or an example with a `text`, not {quoted(given)}.")
        with _RENAMING:
            analysis = self.renamer.analyse(text)
            drawn = [one for seed in self.seeds if (one := self.renamer.draw(analysis, seed)).text != text]
            if self.renamer.finder == DEFAULT_FINDER and not (analysis.text.english or self._has_met_another_language):
                self._has_met_another_language = True
                logger.warning("A text is not in English, so the default finder may miss its names. Give --finder.")
        self.count("texts")
        self.count("unrenamed", int(not drawn))
        return Hidden(self, given, analysis, drawn)

    async def ask(self, given: Example | str, call: Callable[[Example], Awaitable[T]]) -> tuple["Hidden", list[T]]:
        """The answers under each renaming, one after another, so that the caller's limit on requests holds."""
        hidden = await asyncio.to_thread(self.hide, given)
        return hidden, [await call(example) for example in hidden.examples]

    def count(self, what: str, amount: int = 1) -> None:
        with _COUNTING:
            before = getattr(self.counts, what)
            setattr(self.counts, what, before + amount)
        if amount and not before and what in _WARNINGS:
            logger.warning(f"{_WARNINGS[what]} `counts.{what}` counts these.")


class _Unrestorable(Exception):
    pass


class Hidden:
    """One text under each vote's names. `examples` are what to ask, and answers are given in their order."""

    def __init__(self, blinder: Blinder, given: Example | str, analysis: Analysis, drawn: Sequence[Renamed]) -> None:
        self.count = blinder.count
        self._names = names_in(analysis)
        self._restorers = [one.restorer for one in drawn]
        found = dict.fromkeys(entity.name for entity in analysis.entities if entity.names)
        names = list(getattr(given, "entities", found))
        labels = list(getattr(given, "relations", ()))
        self._original = Example(analysis.text.string, names, labels)
        # The entities keep their places, so that an answer's indexes hold for the original too.
        renamed = [Example(one.text, one.restorer.reversed.restore(names), list(labels)) for one in drawn]
        self.examples = renamed or [self._original]

    def answer(self, answers: Sequence[Any]) -> Any:
        """A function's answer under the real names, in its own shape."""
        if not self._restorers:
            return answers[0]
        try:
            restored = [self._answer(answer, vote) for vote, answer in enumerate(answers)]
        except RecursionError as error:
            raise RelcfError("The function's answer refers back to itself. Return a list of triples.") from error
        except _Unrestorable as error:
            raise RelcfError(
                "An invented name could not be restored, in a part of the answer that is no triple to leave out. "
                "Let the function return a list of triples."
            ) from error
        if len(restored) == 1:
            return restored[0]
        if all(isinstance(one, str) and one in self._original.relations for one in restored):
            return max(restored, key=restored.count)
        if all(map(are_triples, restored)):
            return type(restored[0])(self.agreed(restored, statement_of))
        wrong = next(one for one in restored if not are_triples(one))
        raise RelcfError(f"--votes needs a list of (head, relation, tail), and an answer is {quoted(wrong)}.")

    def agreed(self, answers: Sequence[Iterable[T]], statement: Callable[[T], Statement]) -> list[T]:
        """Of the restored triples of each vote, those that most gave."""
        kept, outvoted = majority(answers, lambda item: vote_key(statement(item), self._names, self._original.entities))
        self.count("outvoted", outvoted)
        return kept

    def restored(self, items: Iterable[T], vote: int, ends: Callable[[T], Iterable[Any]] = lambda _: ()) -> list[T]:
        """The items under the real names, without any that keeps an invented name or whose `ends` gave a real one."""
        if not self._restorers:
            return list(items)
        kept = []
        for item in items:
            try:
                if any(isinstance(end, str) and self._restorers[vote].has_an_old_name(end) for end in ends(item)):
                    self.count("recognised")
                else:
                    kept.append(self._whole(item, vote))
            except _Unrestorable:
                self.count("unrestorable")
        return kept

    def _answer(self, answer: Any, vote: int) -> Any:
        """Only a list of triples can lose an item. In any other, an item's place may mean something."""
        answer = list(answer) if isinstance(answer, Iterator) else without_arrays(answer)
        if are_triples(answer):
            return type(answer)(self.restored(answer, vote, lambda item: statement_of(item)[::2]))
        return self._whole(answer, vote, self._answer)

    def _whole(self, value: Any, vote: int, of_parts: Callable[[Any, int], Any] | None = None) -> Any:
        value = without_arrays(value)
        if isinstance(value, Enum) or not isinstance(value, str):
            return map_parts(value, lambda part: (of_parts or self._whole)(part, vote), _refuse)
        if (restored := self._restorers[vote].restore_fully(value)) is None:
            raise _Unrestorable
        return restored


def _refuse(value: Any) -> NoReturn:
    raise RelcfError(
        f"The answer holds a {type(value).__name__}, in which names cannot be restored. "
        "Return strings and numbers, in tuples, lists, dicts, dataclasses or pydantic models."
    )
