"""Markups as YAML files."""

from pathlib import Path

import yaml

from facegp.errors import InputError
from facegp.geometry.markup import Markup

FOLDER = Path(__file__).parents[1] / "data" / "markups"


def known_markups() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def load_markup(name: str | Path) -> Markup:
    """A known markup by its name, or any other by the path of its YAML file."""
    path = FOLDER / f"{name}.yaml" if name in known_markups() else Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"markup {name} is not a file, nor one of {', '.join(known_markups())}")
    try:
        return Markup(**yaml.safe_load(path.read_text("utf-8-sig")))
    except (yaml.YAMLError, TypeError, AttributeError, UnicodeError) as error:
        cause = " ".join(str(error).split())[:150]
        raise InputError(f"{path} is not a markup ({cause}); follow {FOLDER / 'ibug68.yaml'}") from None
