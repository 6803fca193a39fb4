"""The output folder: whose it is, and keeping what the user has changed in it."""

import json
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from omegaconf import DictConfig, OmegaConf

import facegp
from facegp.errors import InputError
from facegp.io.atomic import replacing, unwritable
from facegp.io.journal import Journal
from facegp.workflows.annotate.plan import digest

STATE, RECORD, TABLE = ".facegp", "run.json", "landmarks.csv"
OUTPUTS = (
    TABLE,
    "config.yaml",
    "labels",
    "clips",
    "meshes",
    "models",
    "overlays",
    "report.html",
    "references",
)
# These choose the inputs, the machinery, or what is written at the end. No result depends on them.
INCIDENTAL = {
    *("reference", "landmarks", "model", "input", "manifest", "corrections", "output", "prior", "update"),
    *("device", "workers", "batch_size", "devices", "nodes"),
    *(
        "export",
        "export_review",
        "overlays",
        "clip_tables",
        "save_models",
        "report",
        "suggest",
        "suggest_format",
    ),
}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.state = path, path / STATE
        self.record: dict[str, Any] = {}

    @contextmanager
    def claimed(self, config: DictConfig, prior_hash: str, inputs: str) -> Iterator[None]:
        """Hold the folder for this run, or refuse it and leave it as it is."""
        if not self.state.is_dir() and (taken := [n for n in (RECORD, *OUTPUTS) if (self.path / n).exists()]):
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
        except OSError as error:
            raise unwritable(self.path, error) from None
        with lock:
            resolved: Any = OmegaConf.to_container(config, resolve=True)
            settings = {
                key: digest(value).hex()[:8] for key, value in resolved.items() if key not in INCIDENTAL
            }
            settings |= {"prior": prior_hash[:8], "version": facegp.__version__}
            earlier = json.loads((self.path / RECORD).read_text()) if (self.path / RECORD).exists() else {}
            self._check(earlier, settings, inputs, config["update"])
            self.record = {"version": facegp.__version__, "prior_sha256": prior_hash, "complete": False}
            self.record |= {"inputs": inputs, "settings": settings, "written": earlier.get("written", {})}
            if earlier.get("inputs") != inputs:
                self.clear(TABLE)  # it would pass for the result of the new inputs
            self._save()
            with replacing(self.path / "config.yaml") as temporary:
                OmegaConf.save(config, temporary, resolve=True)
            yield
            self.record["complete"] = True
            self._save()

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """A place for the file or folder `name`, which takes the old one's place when it is whole."""
        aside = self.state / "unfinished"
        shutil.rmtree(aside, ignore_errors=True)
        try:
            aside.mkdir()
            yield aside / name
            self.clear(name)
            if (aside / name).exists():
                os.replace(aside / name, self.path / name)
                self.record["written"][name] = _stamp(self.path / name)
                self._save()
        except OSError as error:
            raise unwritable(self.path / name, error) from None
        finally:
            shutil.rmtree(aside, ignore_errors=True)

    def clear(self, name: str) -> None:
        """Remove an earlier output. One that has changed since it was written is kept under another name."""
        path = self.path / name
        if not path.exists():
            return
        if _stamp(path) == self.record["written"].get(name):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
            return
        kept = next(p for n in count(1) if not (p := path.with_stem(f"{path.stem}.edited{n}")).exists())
        path.rename(kept)
        warnings.warn(f"{path} had been changed, so it is kept as {kept.name}", stacklevel=2)

    def _check(self, earlier: dict[str, Any], settings: dict[str, str], inputs: str, update: bool) -> None:
        with Journal(self.state) as journal:
            if not earlier or not journal.has_results():
                return
        if changed := [key for key in settings if settings[key] != earlier["settings"].get(key)]:
            raise InputError(f"{self.path} holds a run with another {changed[0]}; choose another output")
        if inputs != earlier["inputs"] and not update:
            raise InputError(
                f"{self.path} holds a run on other inputs; add update=true to fit what has changed, "
                "or choose another output"
            )

    def _save(self) -> None:
        try:
            with replacing(self.path / RECORD) as temporary:
                temporary.write_text(json.dumps(self.record, indent=2))
        except OSError as error:
            raise unwritable(self.path / RECORD, error) from None


def _stamp(path: Path) -> str:
    """The names, sizes and dates of everything at a path, whatever order they are listed in."""
    files = (
        (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        if path.is_dir()
        else [path]
    )
    stamps = (
        digest(str(file.relative_to(path)), (s := file.stat()).st_size, s.st_mtime_ns) for file in files
    )
    return f"{sum(map(int.from_bytes, stamps)):x}"
