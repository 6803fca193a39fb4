import ast
import subprocess
import sys
from pathlib import Path

import pytest

from facegp.io.config import CONF, configure
from facegp.io.recipes import build

PACKAGE = Path(__file__).parents[1] / "facegp"
LAYERS = [
    *(
        "errors",
        "tensors",
        "batching",
        "geometry",
        "regression",
        "synthesis",
        "models",
        "fitting",
        "prior",
        "enrolment",
    ),
    *("annotator", "io", "training", "workflows", "api", "contracts", "cli", "__main__"),
]
FILES_AND_FRAMEWORKS = {
    "hydra",
    "omegaconf",
    "pytorch_lightning",
    "pathlib",
    "os",
    "PIL",
    "av",
    "safetensors",
}


def imports():
    for path in sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}):
        layer = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, layer, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((path, layer, [*node.module.split("."), alias.name]) for alias in node.names)


def test_each_layer_imports_only_those_before_it():
    own = [(path, layer, name) for path, layer, name in imports() if name[0] == "facegp" and name[1:]]
    assert len(own) > 100
    assert [(path, name) for path, layer, name in own if LAYERS.index(name[1]) > layer] == []


def test_the_layers_before_io_know_no_files_or_frameworks():
    tensors_only = [(path, name[0]) for path, layer, name in imports() if layer < LAYERS.index("io")]
    assert [(path, name) for path, name in tensors_only if name in FILES_AND_FRAMEWORKS] == []


def test_fitting_imports_no_slow_library_that_only_training_needs():
    code = "import sys, facegp.api, facegp.workflows.annotate.job"
    code += "; sys.exit(bool({'pytorch_lightning', 'kornia'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("group", ["regressor", "features", "normaliser", "samplers", "fitter", "locator"])
def test_every_choice_of_a_group_builds(group):
    for path in (CONF / group).glob("*.yaml"):
        assert build(configure("train", [f"{group}={path.stem}"])[group]) is not None
