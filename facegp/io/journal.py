"""Results on disk as a run goes, in an SQLite file for each process.

A file is read only while nobody writes it, so nothing rests on a network file system's locks.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from facegp.errors import InputError

SCHEMA = """CREATE TABLE IF NOT EXISTS pieces
(key BLOB, first INTEGER, count INTEGER, last INTEGER, fault TEXT, data BLOB, PRIMARY KEY (key, first))"""


@dataclass(frozen=True, slots=True)
class Piece:
    """A still's result, or a window of a video's."""

    key: bytes  # the target's
    first: int = 0  # frame
    count: int = 0  # frames in `data`
    last: bool = True  # whether the target ends here
    fault: str = ""  # why the rest of it could not be read
    data: bytes = b""


class Shard:
    """The file that one process writes."""

    def __init__(self, folder: Path, rank: int = 0) -> None:
        self.path = folder / f"results{rank}.sqlite"

    def add(self, pieces: Iterable[Piece]) -> None:
        """Commit all of these, or none."""
        rows = [
            (p.key, p.first, p.count, p.last, p.fault.encode(errors="surrogateescape"), p.data)
            for p in pieces
        ]
        with _explaining(self.path), closing(_connect(self.path)) as database, database:
            database.executemany("INSERT OR REPLACE INTO pieces VALUES (?, ?, ?, ?, ?, ?)", rows)


class Journal:
    """Reads what all processes have written, in this run and in earlier ones."""

    def __init__(self, folder: Path) -> None:
        self.shards = {path: _connect(path) for path in sorted(folder.glob("results*.sqlite"))}
        for shard in self.shards.values():
            shard.execute("BEGIN")  # or each query would lock the file anew

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for shard in self.shards.values():
            shard.close()

    def pieces(self, key: bytes, with_data: bool = True) -> Iterator[Piece]:
        """A target's pieces in order, as far as they go without a gap. Of two, the better one counts."""
        data = "data" if with_data else "x''"
        query = f"SELECT count, last, fault, {data} FROM pieces WHERE key = ? AND first = ?"
        first, last = 0, False
        while not last and (rows := self._select(query, key, first)):
            count, last, fault, content = min(rows, key=lambda row: (bool(row[2]), -row[0]))
            yield Piece(key, first, count, bool(last), fault.decode(errors="surrogateescape"), content)
            first += count

    def next_frame(self, key: bytes) -> int | None:
        """Where work on a target resumes; None if it is done. Whatever failed is tried again."""
        first = 0
        for piece in self.pieces(key, with_data=False):
            if piece.fault:
                break
            if piece.last:
                return None
            first += piece.count
        return first

    def has_results(self) -> bool:
        return bool(self._select("SELECT 1 FROM pieces WHERE count > 0 LIMIT 1"))

    def _select(self, query: str, *values: object) -> list[tuple]:
        rows = []
        for path, shard in self.shards.items():
            try:
                rows += shard.execute(query, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise _explained(path, error) from None
        return rows


def stalled(path: Path, cause: object) -> InputError:
    """The message for a write that fails in the middle of a run."""
    return InputError(f"{path} cannot be written ({cause}); free some space, and the same command resumes")


def _connect(path: Path) -> sqlite3.Connection:
    with _explaining(path):
        database = sqlite3.connect(path, timeout=600)
        database.execute(SCHEMA)
    return database


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise _explained(path, error) from None


def _explained(path: Path, error: sqlite3.DatabaseError) -> InputError:
    if isinstance(error, sqlite3.OperationalError):
        return stalled(path, error)
    return InputError(f"{path} is damaged ({error}); delete it, and the same command fits its targets again")
