"""Replies on disk, keyed by the content of their requests."""

import hashlib
import json
import sqlite3
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from relcf._support.files import require_known_version
from relcf.errors import RelcfError, get_logger

logger = get_logger(__name__)

FORMAT_VERSION = 1
_IN_MEMORY = Path(":memory:")
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

T = TypeVar("T")


def request_key(request: Any) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def batch_note(key: str) -> str:
    """Return the key under which a batch records the uploaded file that holds this request."""
    return f"batch-file:{key}"


class ReplyCache:
    """JSON values by key, in a file that is opened at first use.

    Each is on the disk when `put_all` returns, and several builds may share the file. Without a folder, the values
    are kept in memory.
    """

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / "replies.sqlite" if folder else _IN_MEMORY
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._database:
            self._database.close()

    def get(self, key: str) -> Any:
        """Return the value under `key`, or None."""
        with self._using() as database:
            rows = database.execute("SELECT CAST(value AS BLOB) FROM replies WHERE key = ?", (key,)).fetchall()
        try:
            return json.loads(rows[0][0]) if rows else None
        except ValueError:
            logger.warning("One reply in %s is damaged, and will be asked for again.", self.path)
            return None

    def put_all(self, values: Mapping[str, Any]) -> None:
        """Store all of these or none of them."""
        with self._using() as database, database:
            rows = [(key, json.dumps(value)) for key, value in values.items()]
            database.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?)", rows)

    def remember(self, request: Any, compute: Callable[[], T]) -> T:
        """Return the stored answer to `request`. If there is none, compute and store it."""
        key = request_key(request)
        if (value := self.get(key)) is None:
            self.put_all({key: (value := compute())})
        return value

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._database = self._database or self._open()
                yield self._database
        except sqlite3.DatabaseError as error:
            raise RelcfError(
                f"Cannot use the reply cache {self.path}: {error}. The replies in it are kept. "
                "Check the disk's free space and permissions, then run the same command again."
            ) from error

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
        try:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            require_known_version(version, FORMAT_VERSION, where=self.path)
            if not version:
                database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            if database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in _DAMAGED:
                raise
        database.close()
        # Someone paid for these replies, and most of a damaged file can be read back.
        aside = self.path.rename(self.path.with_name(f"replies.damaged-{uuid.uuid4().hex[:8]}.sqlite"))
        logger.warning(
            f"The reply cache is damaged, so it is now {aside} and a new one is started. To save its replies, stop "
            f"this build, move the new one away and run: sqlite3 '{aside}' .recover | sqlite3 '{self.path}'"
        )
        return self._open()
