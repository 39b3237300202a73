"""A corpus's unit vectors, which lie in a temporary file."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from weakref import finalize

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

MAPPED_BYTES = 1 << 28


def text_hash(text: str) -> int:
    """`hash` alone takes a string's bytes in memory, which "Ng" and "李" share."""
    return hash(text.encode(errors="surrogatepass"))


@dataclass(frozen=True)
class Vectors:
    """`matrix[row(text)]` is the vector of `text`. `extra` has the vectors of texts that came later.

    `rows` is keyed by `text_hash`, as the texts would take as much memory as their corpus. With a `descriptor`,
    `take` reads the matrix's file: whatever is touched through the mapping stays in the process's memory.
    """

    rows: Mapping[int, int]
    matrix: Matrix
    extra: Mapping[str, Matrix] = field(default_factory=dict)
    descriptor: int | None = None

    @classmethod
    def written(cls, rows: Mapping[int, int], parts: Iterable[Matrix], folder: Path) -> Self:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            for part in parts:
                file.write(part.data)
            if not (size := file.tell()):
                return cls(rows, np.zeros((0, 1), np.float32))
            file.flush()
            matrix = np.asarray(np.memmap(file, np.float32, "r")).reshape(len(rows), -1)
            if size <= MAPPED_BYTES or not hasattr(os, "pread"):
                return cls(rows, matrix)
            finalize(matrix, os.close, descriptor := os.dup(file.fileno()))
            return cls(rows, matrix, descriptor=descriptor)

    def __contains__(self, text: str) -> bool:
        return text_hash(text) in self.rows

    def row(self, text: str) -> int:
        return self.rows[text_hash(text)]

    def of(self, texts: Iterable[str]) -> Matrix:
        if self.extra:
            return np.array([self.extra[text] if text in self.extra else self.matrix[self.row(text)] for text in texts])
        return self.take([self.row(text) for text in texts])

    def take(self, rows: Sequence[int] | NDArray[np.int64]) -> Matrix:
        if self.descriptor is None:
            return self.matrix.take(rows, axis=0)
        size = self.matrix[0].nbytes
        read = [os.pread(self.descriptor, size, offset) for offset in np.multiply(rows, size).tolist()]
        return np.frombuffer(b"".join(read), np.float32).reshape(-1, self.matrix.shape[1])
