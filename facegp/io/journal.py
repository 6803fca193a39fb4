"""Results on disk as a run goes. Each process commits to an SQLite file of its own, and reads everyone's."""

import sqlite3
from collections.abc import Iterable, Iterator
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


class Journal:
    def __init__(self, folder: Path, rank: int = 0) -> None:
        own = folder / f"results{rank}.sqlite"
        self.folder, self.own = folder, self._connect(own)
        self.shards = [
            self.own,
            *(self._connect(path) for path in folder.glob("results*.sqlite") if path != own),
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for shard in self.shards:
            shard.close()

    def add(self, pieces: Iterable[Piece]) -> None:
        """Commit all of these, or none."""
        rows = [
            (p.key, p.first, p.count, p.last, p.fault.encode(errors="surrogateescape"), p.data)
            for p in pieces
        ]
        try:
            with self.own:
                self.own.executemany("INSERT OR REPLACE INTO pieces VALUES (?, ?, ?, ?, ?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise self._unwritable(error) from None

    def piece(self, key: bytes, first: int = 0) -> Piece | None:
        """Of several, the one that went well."""
        query = "SELECT count, last, fault, data FROM pieces WHERE key = ? AND first = ?"
        rows = [row for shard in self.shards for row in shard.execute(query, (key, first))]
        if not rows:
            return None
        count, last, fault, data = min(rows, key=lambda row: (bool(row[2]), -row[0]))
        return Piece(key, first, count, bool(last), fault.decode(errors="surrogateescape"), data)

    def pieces(self, key: bytes) -> Iterator[Piece]:
        """A target's pieces in order, as far as they go without a gap."""
        piece = self.piece(key)
        while piece is not None:
            yield piece
            piece = None if piece.last else self.piece(key, piece.first + piece.count)

    def is_done(self, key: bytes) -> bool:
        """A target that could not be read is not: the cause may have passed."""
        return any(piece.last and not piece.fault for piece in self.pieces(key))

    def has_results(self) -> bool:
        return any(shard.execute("SELECT 1 FROM pieces WHERE count > 0").fetchone() for shard in self.shards)

    def _connect(self, path: Path) -> sqlite3.Connection:
        try:
            shard = sqlite3.connect(path, timeout=600)
            shard.execute(SCHEMA)
        except sqlite3.DatabaseError as error:
            raise self._unwritable(error) from None
        return shard

    def _unwritable(self, error: Exception) -> InputError:
        return InputError(
            f"{self.folder.parent} cannot be written ({error}); free some space and run again to resume"
        )
