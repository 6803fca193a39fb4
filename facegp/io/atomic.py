"""Writing that leaves either the whole file or what was there before."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from facegp.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, with the same suffix, and rename it into place on success."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file to write")
    temporary = path.with_name(_hidden_name() + path.suffix)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
    except OSError as error:
        raise unwritable(path, error) from None
    try:
        yield temporary
        with open(temporary, "r+b") as file:
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path, output: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, removed afterwards, for work towards `output` on the same disk."""
    scratch = parent / _hidden_name()
    try:
        scratch.mkdir(parents=True)
    except OSError as error:
        raise unwritable(output, error) from None
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def unwritable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"{path} cannot be written ({cause}); choose another output")


def _hidden_name() -> str:
    return f".partial-{secrets.token_hex(6)}"
