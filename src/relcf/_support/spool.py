"""Sequences that are tuples while they are short. Long ones lie on disk, and an item is made when it is asked for."""

import json
import mmap
import tempfile
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from operator import eq
from pathlib import Path
from typing import Any, Generic, TypeVar, overload
from weakref import finalize

from relcf._support.files import write_errors

T = TypeVar("T")
R = TypeVar("R")

IN_MEMORY = 10_000
_BATCH = 1024
# With more, a pass is a third slower, as the items fall out of the processor's cache before they are freed.
_RECENT = 16


class Lazy(Sequence[T]):
    """`item(position)` for each of the positions."""

    def __init__(self, item: Callable[[int], T], positions: Sequence[int]) -> None:
        self._item, self._positions = item, positions

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, self._positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lazy | tuple) and len(self) == len(other) and all(map(eq, self, other))

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)

    def select(self, positions: Sequence[int]) -> "Lazy[T]":
        return Lazy(self.__getitem__, positions)

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[T]: ...
    def __getitem__(self, at: int | slice) -> T | Sequence[T]:
        return Lazy(self._item, self._positions[at]) if isinstance(at, slice) else self._item(self._positions[at])


def is_on_disk(items: Sequence[Any]) -> bool:
    return isinstance(items, Lazy) and len(items) > IN_MEMORY


def by_position(item: Callable[[int], R], like: Sequence[Any]) -> Sequence[R]:
    """An item for each position of `like`. They are made now, unless `like` is on disk."""
    made = Lazy(item, range(len(like)))
    return made if is_on_disk(like) else tuple(made)


def each(function: Callable[[T], R], items: Sequence[T]) -> Sequence[R]:
    return by_position(lambda at: function(items[at]), items)


def selected(items: Sequence[T], positions: Sequence[int]) -> Sequence[T]:
    chosen = items.select(positions) if isinstance(items, Lazy) else Lazy(items.__getitem__, positions)
    return chosen if is_on_disk(items) and is_on_disk(chosen) else tuple(chosen)


def joined(sequences: Iterable[Sequence[T]]) -> Sequence[T]:
    parts = list(sequences)
    starts = [0, *accumulate(map(len, parts))]

    def item(at: int) -> T:
        part = bisect_right(starts, at) - 1
        return parts[part][at - starts[part]]

    return Lazy(item, range(starts[-1])) if any(map(is_on_disk, parts)) else tuple(chain(*parts))


def _as_it_is(item: Any) -> Any:
    return item


class Spool(Generic[T]):
    """Collects items. If there are many, they go to an Arrow file, as the JSON of what `encode` makes of them.

    The file is mapped into memory, so forked workers share it, where they would come to copy Python's objects.
    """

    def __init__(
        self,
        encode: Callable[[T], Any] = _as_it_is,
        decode: Callable[[Any], T] = _as_it_is,
        *,
        recent: int = _RECENT,
        in_memory: int | None = None,
    ) -> None:
        """The `recent` items that were asked for last are not decoded again. Up to `in_memory` stay a tuple."""
        self._in_memory = IN_MEMORY if in_memory is None else in_memory
        self._encode, self._decode, self._recent = encode, decode, recent
        self._waiting: list[T] = []
        self._writer: Any = None

    def add(self, item: T) -> None:
        self._waiting.append(item)
        if len(self._waiting) > (_BATCH if self._writer else self._in_memory):
            self._write(len(self._waiting) // _BATCH * _BATCH)

    def of(self, items: Iterable[T]) -> Sequence[T]:
        for item in items:
            self.add(item)
        return self.finish()

    def finish(self) -> Sequence[T]:
        if not self._writer:
            return tuple(self._waiting)
        import pyarrow as pa

        self._write(len(self._waiting))
        with write_errors(Path(tempfile.gettempdir())), self._file:
            self._writer.close()
            self._file.flush()
            mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        reader = pa.ipc.open_stream(mapped, options=pa.ipc.IpcReadOptions(use_threads=False))
        batches, decode = [batch.column(0) for batch in reader], self._decode

        @lru_cache(self._recent)
        def item(at: int) -> T:
            return decode(json.loads(batches[at // _BATCH][at % _BATCH].as_py()))

        return Lazy(item, range(sum(map(len, batches))))

    def _write(self, count: int) -> None:
        import pyarrow as pa

        schema = pa.schema({"item": pa.large_string()})
        with write_errors(Path(tempfile.gettempdir())):
            if not self._writer:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                finalize(self, self._file.close)  # Reading may stop at a bad record, before `finish`.
                self._writer = pa.ipc.new_stream(self._file, schema)
            for start in range(0, count, _BATCH):
                items = map(self._encode, self._waiting[start : start + _BATCH])
                texts = [json.dumps(item, separators=(",", ":"), default=str) for item in items]
                self._writer.write_batch(pa.record_batch([texts], schema))
        del self._waiting[:count]
