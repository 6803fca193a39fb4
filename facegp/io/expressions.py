"""Expressions as YAML files of FAP values, and the mean textures that complete their images."""

import difflib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
import yaml
from safetensors.torch import load_file
from torch import Tensor

from facegp.errors import InputError
from facegp.synthesis.fap_table import FAP_COUNT, FAPS
from facegp.synthesis.textures import Textures

FOLDER = Path(__file__).parents[1] / "data" / "expressions"
TEXTURES = Path(__file__).parents[1] / "data" / "textures.safetensors"
NUMBERS = {fap.name: number for number, fap in FAPS.items()} | {str(number): number for number in FAPS}


def known_expressions() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def load_expression(expression: str | Path | Mapping[Any, float]) -> Tensor:
    """FAP values [68] of a known name, a YAML file, or a mapping from FAP names or numbers to values."""
    if isinstance(expression, Mapping):
        return _values(expression, "the expression")
    known = known_expressions()
    path = FOLDER / f"{expression}.yaml" if expression in known else Path(str(expression)).expanduser()
    if not path.is_file():
        raise InputError(f"expression {expression} is not a file, nor one of {', '.join(known)}")
    try:
        content = yaml.safe_load(path.read_text("utf-8-sig"))
    except (yaml.YAMLError, UnicodeError, OSError) as error:
        raise InputError(f"{path} is not an expression ({error}); follow {FOLDER / 'joy.yaml'}") from None
    if not isinstance(content, Mapping):
        raise InputError(f"{path} must map FAP names to values; follow {FOLDER / 'joy.yaml'}")
    return _values(content, str(path))


def load_textures() -> Textures:
    """The means over the Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0)."""
    return Textures(**load_file(TEXTURES))


def _values(content: Mapping[Any, Any], origin: str) -> Tensor:
    values: dict[int, float] = {}
    for key, value in content.items():
        if (number := NUMBERS.get(str(key))) is None:
            close = [] if str(key).isdigit() else difflib.get_close_matches(str(key), NUMBERS, n=1)
            remedy = f"did you mean {close[0]}?" if close else "use a name or number of FAPs 3-42 and 51-64"
            raise InputError(f"{origin} names the unknown FAP {key}; {remedy}")
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise InputError(f"{origin} gives FAP {key} the value {value!r}; use a number such as 300")
        if number in values:
            raise InputError(f"{origin} sets FAP {number}, {FAPS[number].name}, twice; keep one")
        values[number] = float(value)
    return torch.tensor([values.get(number, 0.0) for number in range(1, FAP_COUNT + 1)])
