"""Priors and people's models as safetensors files with JSON metadata.

A dataclass is stored field by field: tensors under their dotted paths, and the rest in the metadata.
So the names of those fields are the format, and a change to them needs a new `VERSION` and a migration.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

import facegp
from facegp.errors import InputError
from facegp.io.atomic import replacing, unwritable
from facegp.io.limits import check_file, unreadable
from facegp.io.recipes import build, build_descriptor, untrusted
from facegp.models.descriptor import Descriptor
from facegp.models.detector import Detector
from facegp.models.person import PersonModel
from facegp.prior import Prior
from facegp.regression.base import Regressor

VERSION = 1
KINDS: dict[type, str] = {Prior: "prior", PersonModel: "person's model"}
DATA = Path(__file__).parents[1] / "data"
BUNDLED_PRIOR = DATA / "prior.safetensors"

Saved = TypeVar("Saved", Prior, PersonModel)


def save_file(content: Prior | PersonModel, path: Path) -> None:
    """Write a prior or a person's model, whole or not at all."""
    tensors: dict[str, Tensor] = {}
    header = {"kind": KINDS[type(content)], "version": VERSION, "written_by": facegp.__version__}
    metadata = json.dumps(header | {"content": _encode(content, "", tensors)})
    # A prior's jets are most of its size, and were measured in half precision.
    halved = {name: t.half() for name, t in tensors.items() if name.startswith("looks.") and t.ndim == 4}
    compact = {
        name: t.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, t in (tensors | halved).items()
    }
    try:
        with replacing(path) as temporary:
            temporary.write_bytes(save(compact, {"facegp": metadata}))
    except OSError as error:
        raise unwritable(path, error) from None


def check_replaceable(path: Path) -> None:
    """Refuse an output that would replace a file of another kind, such as the manifest."""
    if path.suffix != ".safetensors" or path.is_dir():
        raise InputError(
            f"output={path} must name a .safetensors file, such as {path.with_suffix('')}.safetensors"
        )


def load_prior(path: Path | None = None, vouched: Mapping[str, Any] | None = None) -> Prior:
    """A prior, by default the bundled one. `vouched` holds the user's own configuration, by recipe key.

    A prior that was trained with a class from outside the package opens only if that names it too.
    """
    return _load(Prior, Path(path or BUNDLED_PRIOR), vouched or {})


def load_model(path: Path, vouched: Mapping[str, Any] | None = None) -> PersonModel:
    return _load(PersonModel, Path(path), vouched or {})


def load_detector() -> Detector:
    with torch.random.fork_rng(devices=[]):  # making its layers must not disturb a seeded run
        detector = Detector()
    detector.load_state_dict(load_file(DATA / "detector.safetensors"))
    return detector.frozen()


def _load(kind: type[Saved], path: Path, vouched: Mapping[str, Any]) -> Saved:
    check_file(path)
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["facegp"])
            _check_header(header, kind, path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        tensors = {name: t.float() if t.dtype == torch.half else t for name, t in tensors.items()}
        _check_recipe(header["content"]["recipe"], vouched, path)
        return _decoded(kind, header["content"], tensors, path)
    except InputError:
        raise
    except PermissionError as error:
        raise unreadable(path, error) from None
    except (
        SafetensorError,
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path} is truncated, damaged or not a facegp {KINDS[kind]} ({cause}); copy or make it again"
        ) from None


def _decoded(kind: type[Saved], content: dict[str, Any], tensors: dict[str, Tensor], path: Path) -> Saved:
    try:
        return _Decoder(tensors, content["recipe"])(kind, content, "")
    except InputError as error:  # the recipe is the file's, so the user's configuration is not to blame
        raise InputError(f"{path} cannot be rebuilt ({error}); make it again with this version") from None


def _check_header(header: dict[str, Any], kind: type, path: Path) -> None:
    if header["version"] > VERSION:
        raise InputError(
            f"{path} was written by facegp {header.get('written_by')} in format {header['version']}, "
            f"and this one reads up to format {VERSION}; upgrade facegp"
        )
    if header["kind"] != KINDS[kind]:
        raise InputError(
            f"{path} is a {header['kind']}, not a {KINDS[kind]}; give it as prior= or model= to match"
        )


def _check_recipe(recipe: dict[str, Any], vouched: Mapping[str, Any], path: Path) -> None:
    for key, config in recipe.items():
        if config != vouched.get(key) and (name := untrusted(config)):
            raise InputError(
                f"{path} was made with {name}, which facegp does not run on a file's word; "
                f"if you trust it, pass the same {key}= as in training"
            )


def _encode(value: Any, path: str, tensors: dict[str, Tensor]) -> Any:
    if isinstance(value, Tensor):
        tensors[path[:-1]] = value
        return "tensor"
    if isinstance(value, nn.Module):
        tensors |= value.state_dict(prefix=path)
        return "module"
    if is_dataclass(value):
        return {f.name: _encode(getattr(value, f.name), f"{path}{f.name}.", tensors) for f in fields(value)}
    if isinstance(value, list):
        return [_encode(member, f"{path}{index}.", tensors) for index, member in enumerate(value)]
    return value


class _Decoder:
    """Rebuilds by the declared types, so the file chooses no class but those of its recipe."""

    def __init__(self, tensors: dict[str, Tensor], recipe: dict[str, Any]) -> None:
        self.tensors, self.recipe = tensors, recipe
        self.regressor = build(recipe["regressor"] | {"_partial_": True}) if "regressor" in recipe else None

    def __call__(self, kind: Any, stored: Any, path: str) -> Any:
        if isinstance(kind, UnionType):
            return None if stored is None else self(get_args(kind)[0], stored, path)
        if kind is Tensor:
            return self.tensors[path[:-1]]
        if kind in (Regressor, Descriptor):
            return self._module(kind, path)
        if isinstance(kind, type) and is_dataclass(kind):
            hints = get_type_hints(kind)
            return kind(
                **{name: self(hints[name], value, f"{path}{name}.") for name, value in stored.items()}
            )
        if get_origin(kind) is list:
            return [self(get_args(kind)[0], member, f"{path}{index}.") for index, member in enumerate(stored)]
        return stored

    def _module(self, kind: type, path: str) -> nn.Module:
        state = {name.removeprefix(path): t for name, t in self.tensors.items() if name.startswith(path)}
        if kind is Regressor and self.regressor is not None:
            return self.regressor().restore(state)
        descriptor = build_descriptor(self.recipe).over(state["layout"])
        descriptor.load_state_dict(state)
        return descriptor.eval().requires_grad_(False)
