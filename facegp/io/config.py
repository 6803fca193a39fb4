"""The YAML configuration, as the commands and the Python API both read it."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig

from facegp.errors import InputError

PACKAGE = Path(__file__).parents[1]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"  # a wheel, or a checkout

PATH_KEYS = frozenset(
    {
        "reference",
        "landmarks",
        "input",
        "manifest",
        "output",
        "prior",
        "model",
        "markup",
        "images",
        "data.root",
    }
    | {"corrections", "predicted", "truth"}
)


def configure(command: str, overrides: Sequence[str] = ()) -> DictConfig:
    """A command's configuration with `key=value` overrides. It works inside another Hydra application too."""
    outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return compose(command, [as_typed(override) for override in overrides])
    except HydraException as error:
        raise explained(error, command) from None
    finally:
        GlobalHydra.instance().hydra = outer


def as_typed(override: str, sweep: bool = False) -> str:
    """Quote a path, in which Hydra would otherwise read syntax or a number. In a sweep, commas separate."""
    key, equals, value = override.partition("=")
    if not equals or key.lstrip("+") not in PATH_KEYS or value in ("", "null"):
        return override
    if re.fullmatch(r"""(['"]).*\1""", value) and not Path(value).exists():
        return override  # the user has quoted it already
    return (
        f"{key}={','.join(map(_quoted, value.split(',') if sweep and not Path(value).exists() else [value]))}"
    )


def _quoted(text: str) -> str:
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)  # for OmegaConf, which would interpolate
    return "'" + re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + (m[2] and "\\'"), text) + "'"


def explained(error: Exception, command: str) -> InputError:
    """One of Hydra's complaints as a message with a remedy."""
    text = str(error).split("Config search path")[0].split("See https://")[0]
    if unknown := re.match(r"Could not override '(.*?)'", text):
        close = difflib.get_close_matches(unknown[1], _keys(command), 1)
        remedy = f"did you mean {close[0]}=?" if close else f"see facegp {command} --help"
        return InputError(f"facegp {command} has no key {unknown[1]}; {remedy}")
    if missing := re.search(r"Could not find '(.*)/(.*?)'", text):
        choices = ", ".join(sorted(path.stem for path in (CONF / missing[1]).glob("*.yaml")))
        return InputError(f"{missing[1]}={missing[2]} is unknown; choose from {choices}")
    return InputError(
        f"{' '.join(text.split())}; write each argument as key=value (see facegp {command} --help)"
    )


def _keys(command: str) -> list[str]:
    groups = [path.name for path in CONF.iterdir() if path.is_dir()]
    return [*groups, "device", *yaml.safe_load((CONF / f"{command}.yaml").read_text("utf-8"))]


def path_of(value: str | Path | None) -> Path | None:
    return None if value is None or value == "" else Path(value).expanduser()
