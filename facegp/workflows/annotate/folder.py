"""The output folder: whose it is, and keeping what the user has changed in it."""

import errno
import json
import os
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import DictConfig, OmegaConf

import facegp
from facegp.errors import InputError
from facegp.io.atomic import replacing, unwritable
from facegp.io.config import PATH_KEYS, path_of
from facegp.io.journal import Journal, stalled
from facegp.io.saved import BUNDLED_PRIOR
from facegp.workflows.annotate.plan import Plan, digest, file_digest

STATE, SUMMARY, CONFIG, TABLE = ".facegp", "run.json", "config.yaml", "landmarks.csv"
OUTPUTS = (
    *(SUMMARY, CONFIG, TABLE, "report.html"),
    *("labels", "clips", "meshes", "models", "overlays", "references"),
)
# These choose the inputs, the machinery, or what is written at the end. No result depends on them.
INCIDENTAL = {
    *("reference", "landmarks", "model", "input", "manifest", "corrections", "output", "prior", "update"),
    *("device", "workers", "batch_size", "devices", "nodes", "imports"),
    *("export", "export_review", "overlays", "clip_tables", "save_models"),
    *("report", "suggest", "suggest_format"),
}
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Record:
    """What the folder remembers. Apart from `failed`, these are digests."""

    settings: dict[str, str] = field(default_factory=dict)  # by key
    inputs: str = ""  # as the user gave them
    rows: str = ""  # the same, with the references that facegp has labelled
    failed: list[int] = field(default_factory=list)  # the targets that a finished run could not fit
    sound: str = ""  # its other targets
    written: dict[str, str] = field(default_factory=dict)  # each output, as it was written


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.state = path, path / STATE
        self.record = Record()

    @contextmanager
    def claimed(self, config: DictConfig, plan: Plan) -> Iterator[None]:
        """Hold the folder for this run, or refuse it and leave it as it is."""
        prior_hash = file_digest(path_of(config.prior) or BUNDLED_PRIOR)
        summary = {"version": facegp.__version__, "prior_sha256": prior_hash}
        settings = _settings(config) | {"prior": prior_hash[:8], "version": facegp.__version__}
        inputs, keys = plan.identity(), [item.key for item in plan.targets]
        with self._tidy(), self._locked():
            self._check(settings, inputs, keys, config["update"])
            self._remember(settings=settings, inputs=inputs, failed=[], sound="")
            self._write_text(SUMMARY, json.dumps(summary | {"complete": False}, indent=2))
            self._write_text(CONFIG, OmegaConf.to_yaml(config, resolve=True))
            yield
            with Journal(self.state) as journal:
                failed = [
                    n for n, item in enumerate(plan.targets) if journal.next_frame(item.key) is not None
                ]
            self._remember(failed=failed, sound=_digest_without(keys, failed))
            self._write_text(SUMMARY, json.dumps(summary | {"complete": True}, indent=2))

    def remove_outdated(self, config: DictConfig, plan: Plan) -> None:
        """Outputs of other inputs would pass for this run's. Those that it reads have to stay."""
        if (rows := plan.identity()) == self.record.rows:
            return
        for name in self.record.written.keys() - {SUMMARY, CONFIG}:
            if not _holds_any(self.path / name, _sources(config, plan)):
                self.clear(name)
        self._remember(rows=rows)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """A place for the file or folder `name`, which takes the old one's place when it is whole."""
        with self._scratch(f"new-{name}") as scratch, _reporting(self.path / name):
            yield scratch / name
            self.clear(name)
            if (scratch / name).exists():
                self._remember(written=self.record.written | {name: _stamp(scratch / name)})
                os.replace(scratch / name, self.path / name)

    def clear(self, name: str) -> None:
        """Remove an earlier output. One that has changed since it was written is kept under another name."""
        path = self.path / name
        if not os.path.lexists(path):
            return
        if _stamp(path) == self.record.written.get(name):
            with self._scratch(f"old-{name}") as scratch:  # in one step, so that no half of it is ever left
                path.rename(scratch / name)
            return
        kept = next(p for n in count(1) if not os.path.lexists(p := path.with_stem(f"{path.stem}.edited{n}")))
        path.rename(kept)
        warnings.warn(f"{path} had been changed, so it is kept as {kept.name}", stacklevel=2)

    @contextmanager
    def _tidy(self) -> Iterator[None]:
        """Remove the folders that were made for a run and are empty after it."""
        made = [folder for folder in (self.path, *self.path.parents) if not os.path.lexists(folder)]
        try:
            yield
        finally:
            with suppress(OSError):
                for folder in filter(os.path.isdir, made):
                    folder.rmdir()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """A first run that a mistake stops before it has any result leaves nothing behind."""
        is_first = not os.path.isdir(self.state)
        if is_first and (taken := [name for name in OUTPUTS if os.path.lexists(self.path / name)]):
            raise InputError(
                f"{self.path} already holds {taken[0]}, which is not from this run; choose another output"
            )
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.state / "lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"{self.path} is in use by another run; wait for it, or choose another output"
            ) from None
        except (OSError, NotImplementedError) as error:  # the second, where a file system has no locks
            raise unwritable(self.path, error) from None
        try:
            with lock, _reporting(self.path):
                yield
        except Exception:
            if is_first and not self._has_results():
                for name in (SUMMARY, CONFIG):
                    (self.path / name).unlink(missing_ok=True)
                for name in ("references", STATE):
                    shutil.rmtree(self.path / name, ignore_errors=True)
            raise

    def _check(self, settings: dict[str, str], inputs: str, keys: list[bytes], update: bool) -> None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            self.record = Record(**json.loads((self.state / "record.json").read_bytes()))
        if not self._has_results():
            return
        earlier = self.record
        if not earlier.settings:
            raise InputError(f"{self.state}/record.json is missing or damaged; choose another output")
        if changed := [k for k in settings | earlier.settings if settings.get(k) != earlier.settings.get(k)]:
            raise InputError(
                f"{self.path} holds a run with another {changed[0]} (see its {CONFIG} and {SUMMARY}); "
                "choose another output"
            )
        only_mended = earlier.failed and _digest_without(keys, earlier.failed) == earlier.sound
        if inputs != earlier.inputs and not (update or only_mended):
            raise InputError(
                f"{self.path} holds a run on other inputs; add update=true to fit what has changed, "
                "or choose another output"
            )

    def _has_results(self) -> bool:
        with Journal(self.state) as journal:
            return journal.has_results()

    def _remember(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)
        with replacing(self.state / "record.json") as temporary:
            temporary.write_text(json.dumps(asdict(self.record)))

    def _write_text(self, name: str, text: str) -> None:
        with self.writing(name) as path:
            path.write_text(text, "utf-8")

    @contextmanager
    def _scratch(self, name: str) -> Iterator[Path]:
        """An empty folder. Its name is fixed, so that what a killed run has left goes with the next."""
        scratch = self.state / name
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise stalled(path, error.strerror) if error.errno in DISK_FULL else unwritable(path, error) from None


def _settings(config: DictConfig) -> dict[str, str]:
    def content(value: Any) -> Any:
        """A markup or an expression counts by what its file holds."""
        if isinstance(value, dict):
            return sorted((str(key), content(member)) for key, member in value.items())
        if isinstance(value, list):
            return list(map(content, value))
        is_yaml = isinstance(value, str) and value.lower().endswith((".yaml", ".yml"))
        return file_digest(Path(value).expanduser()) if is_yaml else value

    resolved: Any = OmegaConf.to_container(config, resolve=True)
    return {key: digest(content(value)).hex()[:8] for key, value in resolved.items() if key not in INCIDENTAL}


def _digest_without(keys: list[bytes], failed: list[int]) -> str:
    left_out = set(failed)
    return digest(len(keys), b"".join(key for n, key in enumerate(keys) if n not in left_out)).hex()


def _sources(config: DictConfig, plan: Plan) -> Iterator[Path | str | None]:
    yield from (path_of(config.get(key)) for key in PATH_KEYS - {"output"})
    yield from {os.path.dirname(item.image) for item in plan.items}
    yield from (face.source for person in plan.people for face in person.references)


def _holds_any(path: Path, sources: Iterable[Path | str | None]) -> bool:
    real = os.path.realpath(path)
    return any(Path(os.path.realpath(source)).is_relative_to(real) for source in sources if source)


def _stamp(path: Path) -> str:
    """The names, sizes and dates of everything at a path, whatever order they are listed in."""
    files = (
        (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        if path.is_dir()
        else [path]
    )
    stamps = (
        digest(str(file.relative_to(path)), (s := file.lstat()).st_size, s.st_mtime_ns) for file in files
    )
    return f"{sum(map(int.from_bytes, stamps)):x}"
