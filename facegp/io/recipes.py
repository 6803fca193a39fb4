"""Objects from their configuration."""

from collections.abc import Iterable, Iterator
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from torch import nn

from facegp.errors import InputError
from facegp.models.descriptor import Descriptor

# A file's own recipe may name only these: calling whatever it names would be as bad as unpickling it.
TRUSTED = ("facegp.regression.", "facegp.models.", "gpytorch.kernels.", "torch.nn.Identity")
DESCRIPTOR_PARTS = ("features", "normaliser", "samplers")


def build(config: Any) -> Any:
    """Hydra's `instantiate`, with plain containers, and with a mistake reported as one."""
    try:
        return instantiate(config, _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        cause = " ".join(str(error).split()).replace(
            ", set env var HYDRA_FULL_ERROR=1 to see chained exception", ""
        )
        raise InputError(f"the configuration is wrong ({cause}); `--cfg job` prints it") from None


def build_descriptor(recipe: dict[str, Any]) -> Descriptor:
    features, normaliser, samplers = (build(recipe[part]) for part in DESCRIPTOR_PARTS)
    return Descriptor(features, normaliser, list(samplers.values()))


def targets(config: Any) -> Iterator[str]:
    """The name of everything that a configuration in plain containers would call."""
    if isinstance(config, dict) and "_target_" in config:
        yield str(config["_target_"])
    for member in _members(config):
        yield from targets(member)


def untrusted(recipe: Any) -> str | None:
    """The first thing that a recipe would call or look up, other than the libraries' own modules."""
    if isinstance(recipe, str):
        return recipe if "${" in recipe else None
    if isinstance(recipe, dict) and "_target_" in recipe and not _is_trusted(recipe["_target_"]):
        return str(recipe["_target_"])
    return next(filter(None, map(untrusted, _members(recipe))), None)


def _members(config: Any) -> Iterable[Any]:
    return config.values() if isinstance(config, dict) else config if isinstance(config, list) else ()


def _is_trusted(target: Any) -> bool:
    if not isinstance(target, str) or not target.startswith(TRUSTED):
        return False
    try:
        found = get_object(target)
    except ImportError:
        return False
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        return False
    return found is nn.Identity or f"{found.__module__}.".startswith(TRUSTED)
