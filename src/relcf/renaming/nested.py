"""The parts of an answer, whatever containers or records hold them."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from relcf.errors import RelcfError, quoted

COLLECTIONS = (list, tuple, set, frozenset)
_WITHOUT_NAMES = (type(None), Number, Enum, date, time, timedelta, UUID)


def map_parts(value: Any, change: Callable[[Any], Any], otherwise: Callable[[Any], Any]) -> Any:
    """A copy of the same type, with `change` applied to each item, key and value, or field.

    Numbers and the like stay. `otherwise` gets an object that cannot be looked into.
    """
    if isinstance(value, _WITHOUT_NAMES):
        return value
    if isinstance(value, Mapping):
        return _mapping(value, change)
    if isinstance(value, COLLECTIONS):
        items = map(change, value)
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, BaseModel):
        model = value.model_copy(update={name: change(item) for name, item in value})
        for name, item in (value.__pydantic_private__ or {}).items():
            setattr(model, name, change(item))
        return model
    if not (names := _field_names(value)):
        return otherwise(value)
    changed = copy.copy(value)
    for name in names:
        object.__setattr__(changed, name, change(getattr(value, name)))  # It may be frozen.
    return changed


def _mapping(value: Mapping[Any, Any], change: Callable[[Any], Any]) -> dict[Any, Any]:
    """Two spellings of a name may become one key."""
    changed = copy.copy(value) if isinstance(value, dict) else {}
    changed.clear()
    for key, item in ((change(key), change(item)) for key, item in value.items()):
        if key not in changed:
            changed[key] = item
        elif isinstance(item, list) and isinstance(changed[key], list):
            changed[key] += item
        elif changed[key] != item:
            raise RelcfError(f"Two keys of a dict are spellings of {quoted(key)}, and their values differ. Use a list.")
    return changed


def _field_names(value: Any) -> list[str]:
    """A plain record has no private state, in which a name could stay behind."""
    if callable(value):
        return []
    names = list(getattr(value, "__dict__", ()))
    if dataclasses.is_dataclass(value):
        return names or [field.name for field in dataclasses.fields(value)]
    return [] if any(name.startswith("_") for name in names) else names
