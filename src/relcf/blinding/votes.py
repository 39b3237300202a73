"""Keeping the triples that most of the answers about one text give."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from relcf.auditing.extractors import read_statement
from relcf.auditing.matching import Relations, Statement
from relcf.auditing.questions import Case
from relcf.auditing.triples import agrees, distinct_triples

T = TypeVar("T")


def statement_of(item: Any) -> Statement:
    """As an audit reads it, but a score or a quotation may follow the tail."""
    has_more = isinstance(item, list | tuple) and len(item) > 3
    return read_statement(item[:3] if has_more else item, needs_label=False)


def majority(
    answers: Sequence[Iterable[T]], statement: Callable[[T], Statement], case: Case, relations: Relations
) -> tuple[list[T], int]:
    """The items that over half of the answers give, and how many other triples there are.

    An audit takes most wordings of one pair for one triple. A vote needs them to agree, or the wording of one answer
    could win on the strength of the others.
    """
    items = [{statement(item): item for item in answer} for answer in answers]
    found = distinct_triples(case, [list(own) for own in items], relations)
    kept = []
    for triple in found:
        votes = {n: sum(agrees(said, other) for other in triple.said.values()) for n, said in triple.said.items()}
        best = max(votes, key=votes.__getitem__)
        if 2 * votes[best] > len(answers):
            kept.append(items[best][triple.said[best].statement])
    return kept, len(found) - len(kept)
