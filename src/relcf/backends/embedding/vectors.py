"""A corpus's unit vectors, which lie in a temporary file."""

import os
import tempfile
from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from weakref import finalize

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

MAPPED_BYTES = 1 << 28


def text_hash(text: str) -> int:
    """`hash` alone takes a string's bytes in memory, which "Ng" and "李" share."""
    return hash(text.encode(errors="surrogatepass"))


class TextRows:
    """The position of each distinct text, from their `text_hash`es in order. It takes a sixth of a dict's memory."""

    def __init__(self, hashes: Collection[int] = ()) -> None:
        unsorted = np.fromiter(hashes, np.int64, len(hashes))
        order = unsorted.argsort().astype(np.int64)
        self._hashes, self._rows = array("q", unsorted[order].tobytes()), array("q", order.tobytes())

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, text: str) -> int:
        at = bisect_left(self._hashes, wanted := text_hash(text))
        if at == len(self._hashes) or self._hashes[at] != wanted:
            raise KeyError(text)
        return self._rows[at]

    def __contains__(self, text: str) -> bool:
        at = bisect_left(self._hashes, wanted := text_hash(text))
        return wanted in self._hashes[at : at + 1]


@dataclass(frozen=True)
class Vectors:
    """`matrix[rows[text]]` is the vector of `text`. `extra` has the vectors of texts that came later.

    With a `descriptor`, `take` reads the matrix's file: whatever is touched through the mapping stays in the
    process's memory.
    """

    rows: TextRows
    matrix: Matrix
    extra: Mapping[str, Matrix] = field(default_factory=dict)
    descriptor: int | None = None

    @classmethod
    def written(cls, rows: TextRows, parts: Iterable[Matrix], folder: Path) -> "Vectors":
        if not rows:
            return NO_VECTORS
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            for part in parts:
                file.write(part.data)
            file.flush()
            matrix = np.asarray(np.memmap(file, np.float32, "r")).reshape(len(rows), -1)
            if matrix.nbytes <= MAPPED_BYTES or not hasattr(os, "pread"):
                return cls(rows, matrix)
            finalize(matrix, os.close, descriptor := os.dup(file.fileno()))
            return cls(rows, matrix, descriptor=descriptor)

    def of(self, texts: Iterable[str]) -> Matrix:
        if self.extra:
            return np.array([self.extra[t] if t in self.extra else self.matrix[self.rows[t]] for t in texts])
        return self.take([self.rows[text] for text in texts])

    def take(self, rows: Sequence[int] | NDArray[np.int64]) -> Matrix:
        if self.descriptor is None:
            return self.matrix.take(rows, axis=0)
        size = self.matrix[0].nbytes
        read = [os.pread(self.descriptor, size, offset) for offset in np.multiply(rows, size).tolist()]
        return np.frombuffer(b"".join(read), np.float32).reshape(-1, self.matrix.shape[1])


NO_VECTORS = Vectors(TextRows(), np.zeros((0, 1), np.float32))
