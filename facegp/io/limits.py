"""The most that facegp reads. Each limit is far beyond real data, and is checked before the work begins."""

import stat
from pathlib import Path

from facegp.errors import InputError

MAX_PIXELS = 160_000_000
MAX_POINTS = 1_000
MAX_COORDINATE = 1e6  # pixels
MAX_LABEL_BYTES = 16 * 2**20  # a file that describes one image
MAX_SET_BYTES = 2**30  # a manifest, or a label file of many images
MAX_NESTING = 64  # XML elements, JSON brackets or folders


def check_file(path: Path, max_bytes: int | None = None) -> None:
    """Refuse what is missing, empty or too large, and pipes and devices, which could block for ever."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} does not exist; check the path") from None
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not an ordinary file"
        raise InputError(f"{path} is {kind}; give a file")
    if status.st_size == 0:
        raise InputError(f"{path} is empty; copy or save it again")
    if max_bytes is not None and status.st_size > max_bytes:
        raise InputError(
            f"{path} holds {status.st_size / 2**20:,.0f} MiB, over the limit of {max_bytes // 2**20:,} MiB; "
            "check that it is the right file, or split it"
        )


def check_pixels(path: Path, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(f"{path} is {width} × {height}, over the limit of {MAX_PIXELS:,} pixels; reduce it")


def unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"{path} cannot be read ({cause}); check the path and its permissions")
