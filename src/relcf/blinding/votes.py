"""Keeping what most of the answers about one text give."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from relcf.auditing.matching import End, Statement
from relcf.scoring.names import Names, plain, words_of

T = TypeVar("T")

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_EMPTY_WORDS = frozenset(["is", "are", "a", "an", "the"])


def majority(answers: Sequence[Iterable[T]], key: Callable[[T], Hashable]) -> tuple[list[T], int]:
    """The items whose key over half of the answers have, from the first that has it, and the number of other keys."""
    keyed = [[(key(item), item) for item in answer] for answer in answers]
    votes = Counter(one for answer in keyed for one in dict(answer))
    open_keys = {one for one, count in votes.items() if 2 * count > len(answers)}
    outvoted = len(votes) - len(open_keys)
    kept = []
    for answer in keyed:
        kept += [item for one, item in answer if one in open_keys]
        open_keys -= dict(answer).keys()
    return kept, outvoted


def vote_key(statement: Statement, names: Names, entities: Sequence[str]) -> Hashable:
    """The same entities, in the same direction, under the same words.

    An audit also takes other wordings for one triple. In a vote, "father of" could then win on the votes for "son of".
    """

    def entity(end: End) -> Hashable:
        name = entities[end] if isinstance(end, int) and 0 <= end < len(entities) else str(end)
        return tuple(names.find(name)) or plain(name.replace("_", " "))

    head, relation, tail = statement
    words = words_of(_CAMEL_HUMP.sub(" ", relation))
    return entity(head), tuple(word for word in words if word not in _EMPTY_WORDS) or plain(relation), entity(tail)
