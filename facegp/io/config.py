"""The YAML configuration, as the commands and the Python API both read it."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from facegp.errors import InputError

PACKAGE = Path(__file__).parents[1]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"  # a wheel, or a checkout

PATH_KEYS = frozenset(
    {"reference", "landmarks", "input", "manifest", "output", "prior", "model", "markup", "images"}
    | {"data.root", "corrections", "predicted", "truth", "references", "other.path"}
)
LIST_KEYS = ("export", "columns", "imports", "modeller.expressions")  # one name stands for a list of it
# A value must be of its default's kind. These say what a default cannot.
LEAST_COUNTS = dict.fromkeys(("workers", "batch_size", "devices", "nodes", "clusters", "most_photos"), 1)
LEAST_COUNTS |= dict.fromkeys(("suggest", "seed", "shape_modes", "appearance_modes"), 0)
SHARES = ("modeller.pooled", "relit", "held_out")
CHOICES = {"frame": ("procrustes", "paper"), "suggest_format": ("cvat", "imglab")}
SWITCHED_OFF = ("fitter.retry", "fitter.leap", "fitter.flow", "regressor.")  # by null
KINDS = {bool: "true or false", int: "a number", float: "a number", str: "a name", dict: "a group of keys"}


def configure(command: str, overrides: Sequence[str] = ()) -> DictConfig:
    """A command's configuration with `key=value` overrides. It works inside another Hydra application too."""
    config = _compose(command, [as_typed(override) for override in overrides])
    check_values(config, command, overrides)
    import_extensions(config)
    return config


def import_extensions(config: DictConfig) -> None:
    for name in config.get("imports") or ():
        try:
            import_module(name)
        except ImportError as error:
            raise InputError(f"imports names {name}, which fails ({error}); put it on PYTHONPATH") from None


def as_typed(override: str, sweep: bool = False) -> str:
    """A `key=value` as Hydra needs it. It would read a path as syntax or a number, and commas as a sweep."""
    key, equals, value = override.partition("=")
    name = key.lstrip("+")
    if not equals:
        return override
    if not name:
        raise InputError(f"{override} has no key; write key=value, with no space around the =")
    if name in PATH_KEYS:  # an empty one is an unset shell variable, and must not mean this folder
        paths = map(_quoted, _paths(value, sweep))
        return f"{key}={'null' if value in ('', 'null') else ','.join(paths)}"
    if choices_of(name) and re.fullmatch(r"null|true|false|[-+.\d]+", value.lower()):
        return f"{key}='{value}'"  # so that it is reported as an unknown name
    if value in ("", "null") or value[0] in "[{'\"" or _is_group(name):
        return override
    if sweep:
        return f"{key}=[{value.replace(',', '],[')}]" if name in LIST_KEYS else override
    return f"{key}=[{value}]" if name in LIST_KEYS or "," in value else override


def literal(text: str) -> str:
    """Text as a value in which OmegaConf interpolates nothing."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def path_of(value: str | Path | None) -> Path | None:
    return None if value is None or value == "" else Path(os.path.expanduser(value))


def check_values(config: DictConfig, command: str, overrides: Sequence[str]) -> None:
    """Refuse a value of the wrong kind, which would otherwise fail far from its cause, or not at all."""
    named = {override.partition("=")[0].lstrip("+~"): override for override in overrides}
    keys = [key for key in named if key not in PATH_KEYS and not _is_group(key)]
    defaults = _own_keys(command)
    if any("." in key for key in keys):  # composing is slower, and only a group's keys need it
        groups = [override for key, override in named.items() if _is_group(key) and key[:5] != "hydra"]
        try:
            defaults = _plain(_compose(command, groups))
        except InputError:  # the user's own group, from a folder that only the command line names
            defaults = _own_keys(command)
    defaults, values = dict(_flat(defaults)), dict(_flat(_plain(config)))
    for key in keys:
        if key in defaults and (wanted := _wanted(key, values.get(key), defaults[key])):
            sweeping = ", or sweep with --multirun" if isinstance(values.get(key), list) else ""
            shown = named[key].replace("=[", "=").removesuffix("]")
            raise InputError(f"{shown} is not valid; give {wanted}{sweeping}")
    if defaults.get("output") and not values.get("output"):
        raise InputError("there is nowhere to write; give output= a path")


def explained(error: Exception, command: str) -> InputError:
    """One of Hydra's complaints as a message with a remedy."""
    text = str(error).split("Config search path")[0].split("See https://")[0]
    see_help = f"see facegp {command} --help"
    if unknown := re.match(r"Could not override '(.*?)'", text):
        known = [*groups_of(command), *dict(_flat(_plain(_compose(command, []))))]
        close = difflib.get_close_matches(unknown[1], [key for key in known if key != unknown[1]], 1)
        remedy = f"did you mean {close[0]}=?" if close else see_help
        if (group := unknown[1].partition(".")[0]) in groups_of(command) and close == [group]:
            remedy = f"give a {group}= that has it"
        return InputError(f"{command} has no key {unknown[1]}; {remedy}")
    if re.search("Could not find 'hydra/launcher/submitit_(local|slurm)'", text):
        return InputError("the submitit launcher is not installed; run pip install 'facegp[slurm]'")
    if (missing := re.search(r"Could not find '(.*)/(.*?)'", text)) and choices_of(missing[1]):
        choices = ", ".join(choices_of(missing[1]))
        return InputError(f"{missing[1]}={missing[2]} is unknown; choose from {choices}")
    if several := re.match(r"Ambiguous value for argument '(.*)'", text):
        return InputError(f"{several[1]} has several values; give one, or sweep with --multirun")
    if typed := getattr(error, "override", None):
        return InputError(f"{typed} cannot be read; write key=value, in quotes if it has spaces ({see_help})")
    return InputError(f"{' '.join(text.split()).rstrip('.')}; check the arguments ({see_help})")


def groups_of(command: str) -> list[str]:
    """The folders of `conf` that a command chooses from."""
    entries = [entry for file in _files(command) for entry in file.get("defaults", ())]
    names = (next(iter(entry)).split()[-1].lstrip("/") for entry in entries if isinstance(entry, dict))
    return sorted({name for name in names if choices_of(name)})


def choices_of(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def _compose(command: str, overrides: list[str]) -> DictConfig:
    outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return compose(command, overrides)
    except (HydraException, OmegaConfBaseException) as error:
        if not overrides:  # the fault is in conf/ itself
            raise
        raise explained(error, command) from None
    finally:
        GlobalHydra.instance().hydra = outer


def _paths(value: str, sweep: bool) -> list[str]:
    """The paths that a value names. Quotes and commas are part of a name if such a file exists."""
    paths = [value]
    if not os.path.lexists(os.path.expanduser(value)):
        paths = re.findall(r"""('.*?'|".*?"|[^,]+)(?:,|$)""", value) or paths if sweep else paths
        paths = [path[1:-1] if re.fullmatch(r"""(['"]).*\1""", path) else path for path in paths]
    expanded = map(os.path.expanduser, paths)
    return [os.path.join(".", path) if path.startswith("~") else path for path in expanded]  # no such user


def _quoted(text: str) -> str:
    return "'" + re.sub(r"(\\*)('|\Z)", lambda m: 2 * m[1] + (m[2] and "\\'"), literal(text)) + "'"


def _is_group(key: str) -> bool:
    return key.startswith("hydra") or os.path.isdir(CONF / key.partition("@")[0])


def _wanted(key: str, value: Any, default: Any) -> str | None:
    """What a key takes, unless `value` is that."""
    if value is None and (default is None or key in LIST_KEYS or key.startswith(SWITCHED_OFF)):
        return None
    if key in LEAST_COUNTS:
        least = LEAST_COUNTS[key]
        return None if type(value) is int and value >= least else f"a whole number from {least}"
    if key in SHARES:
        return None if type(value) in (int, float) and 0 <= value <= 1 else "a number from 0 to 1"
    if key in CHOICES:
        return None if value in CHOICES[key] else " or ".join(CHOICES[key])
    if isinstance(default, list) and ("." in key or key in LIST_KEYS):
        return None if isinstance(value, list) or key in ("export", "columns") else "a list, as in [a,b]"
    kind = KINDS.get(type(default))
    is_reference = any(isinstance(each, str) and "${" in each for each in (value, default))
    return None if is_reference or kind == KINDS.get(type(value)) else kind


def _files(name: str) -> list[dict[str, Any]]:
    """A command's YAML file, after those that it includes."""
    path = CONF / f"{name}.yaml"
    file = yaml.safe_load(path.read_text("utf-8")) if path.is_file() else {}
    included = [entry for entry in file.get("defaults", ()) if isinstance(entry, str)]
    return [*(each for entry in included for each in _files(entry)), file]


def _own_keys(command: str) -> dict[str, Any]:
    return {key: value for file in _files(command) for key, value in file.items()}


def _plain(config: DictConfig) -> Any:
    return OmegaConf.to_container(config)


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield f"{prefix}{key}", value
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
