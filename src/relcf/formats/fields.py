"""The fields of one raw record, read as people save them: keys in any letter case, numbers as strings."""

import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from relcf._support.text import plain_key
from relcf.errors import quoted
from relcf.records import InvalidRecord

# Each column, and the names that it goes by.
COLUMNS = {
    "sentence": ("sentence", "text", "tagged_sentence", "sentence_text", "sent", "sentences"),
    "relation": ("relation", "label", "relation_type", "relation_label", "rel", "class", "labels", "relations"),
    "id": ("id", "sentence_id", "sent_id"),
    "head_type": ("head_type", "e1_type", "subj_type"),
    "tail_type": ("tail_type", "e2_type", "obj_type"),
}
_WHOLE_NUMBER = re.compile(r"\s*([+-]?\d{1,18})(?:\.0*)?\s*")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class RawRecord(NamedTuple):
    """A record before its layout is applied. `value` is an `InvalidRecord` when it could not even be parsed."""

    value: Any
    line: int | None = None


class Field:
    """A value and the path to it. Each reading method raises an `InvalidRecord` that names the path.

    `opened` is the tree of the members that were read. The items of a list share one.
    """

    __slots__ = ("opened", "path", "value")

    def __init__(self, value: Any, path: str = "", opened: dict[str, Any] | None = None) -> None:
        self.value = value
        self.path = path
        self.opened = {} if opened is None else opened

    @property
    def missing(self) -> bool:
        return self.value is None or self.value != self.value  # pandas saves a missing value as NaN.

    def get(self, *names: str) -> "Field":
        """The member with the first of these names, which is `missing` if there is none."""
        if type(self.value) is not dict and not isinstance(self.value, Mapping):  # The second test alone is slow.
            raise self._expected("an object")
        prefix = f"{self.path}." if self.path else ""
        for name in names:
            keys = [name] if name in self.value else (k for k in self.value if plain_key(str(k)) == plain_key(name))
            for key in keys:
                if self.value[key] is not None:
                    return Field(self.value[key], prefix + key, self.opened.setdefault(key, {}))
        return Field(None, prefix + names[0])

    def items(self, *, optional: bool = False) -> list["Field"]:
        if optional and self.missing:
            return []
        return [Field(item, f"{self.path}[{i}]", self.opened) for i, item in enumerate(self._list())]

    def first(self, count: int, shape: str) -> list["Field"]:
        """The first `count` items of a list such as `[start, end]`."""
        if len(items := self.items()) < count:
            raise self._expected(shape)
        return items[:count]

    def span(self) -> tuple[int, int]:
        if len(items := self.items()) != 2:
            raise self._expected("[start, end]")
        return items[0].integer(), items[1].integer()

    def integer(self) -> int:
        if type(self.value) is int:
            return self.value
        if isinstance(self.value, str | float) and (number := _WHOLE_NUMBER.fullmatch(str(self.value))):
            return int(number[1])
        raise self._expected("a whole number")

    def text(self, default: str | None = None) -> str:
        if self.missing and default is not None:
            return default
        if self.missing or type(self.value) not in (str, int, float):
            raise self._expected("text")
        if _HALF_CHARACTER.search(text := sys.intern(str(self.value))):
            raise InvalidRecord(self.path, f"{quoted(text)} holds half of a surrogate pair, which is not a character")
        return text

    def key(self) -> str:
        """An id or a class id as text, which is empty if it is missing. pandas saves 12 as 12.0 beside a gap."""
        text = self.text("").strip()
        return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text

    def words(self) -> tuple[str, ...]:
        words = self._list()
        if set(map(type, words)) == {str} and not _HALF_CHARACTER.search("".join(words)):
            return tuple(map(sys.intern, words))  # A large corpus then holds each word once.
        return tuple(word.text() for word in self.items())

    def _list(self) -> list[Any] | tuple[Any, ...]:
        if not isinstance(self.value, list | tuple):
            raise self._expected("a list")
        return self.value

    def _expected(self, what: str) -> InvalidRecord:
        found = "it is missing" if self.missing else f"found {quoted(self.value)}"
        return InvalidRecord(self.path, f"expected {what}, but {found}")


def first_item(value: Any) -> Any:
    """What a layout is recognised by: a list's first item, or None if `value` is no such list."""
    return value[0] if isinstance(value, list) and value else None


def unread_fields(value: Any, opened: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """The dotted names of the members that hold something and are not in the tree `opened`."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from unread_fields(item, opened, prefix)
    elif isinstance(value, Mapping):
        for key, member in value.items():
            if opened.get(key):
                yield from unread_fields(member, opened[key], f"{prefix}{key}.")
            elif key and key not in opened and member not in (None, "", [], {}):
                yield f"{prefix}{key}"
