"""Telling the triples in a function's answer from its other parts."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from relcf.auditing.extractors import Unreadable, read_statement
from relcf.auditing.matching import Statement
from relcf.auditing.replies import places_of
from relcf.renaming.nested import COLLECTIONS


def statement_of(item: Any) -> Statement:
    """As an audit reads it. But a score may follow the tail, fields may have any usual name, and ends be nodes."""
    fields = _fields(item)
    if places := places_of(map(str, fields)):
        values = list(fields.values())
        item = [values[at] for at in places]
    if isinstance(item, list | tuple):
        item = list(map(_name, item[:3]))
    return read_statement(item, needs_label=False)


def are_triples(value: Any) -> bool:
    if not isinstance(value, COLLECTIONS) or hasattr(value, "_fields"):
        return False
    if isinstance(value, tuple) and any(isinstance(part, list) for part in value):  # Such as (heads, labels, tails).
        return False
    try:
        return all(map(statement_of, value))
    except Unreadable:
        return False


def _fields(item: Any) -> Mapping[Any, Any]:
    return item if isinstance(item, Mapping) else getattr(item, "__dict__", {})


def _name(part: Any) -> Any:
    if isinstance(part, float | date):
        return str(part)
    fields = _fields(part)
    return next((fields[key] for key in ("name", "text", "id", "label") if key in fields), part)
