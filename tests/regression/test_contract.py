"""Every configured regressor keeps the contract."""

from pathlib import Path

import pytest
import yaml
from hydra.utils import instantiate
from safetensors.torch import load, save
from torch.testing import assert_close

from facegp.errors import InputError
from facegp.regression.contract import RegressorContract, toy_examples

ROOT = Path(__file__).parents[2]
NAMES = sorted(path.stem for path in (ROOT / "conf" / "regressor").glob("*.yaml"))


def configured(name, **overrides):
    return instantiate(
        yaml.safe_load((ROOT / "conf" / "regressor" / f"{name}.yaml").read_text()), **overrides
    )


class TestConfigured(RegressorContract):
    @pytest.fixture(autouse=True, params=NAMES)
    def choose(self, request):
        self.name = request.param

    def make(self):
        return configured(self.name)

    def test_survives_safetensors(self):
        train = toy_examples()
        regressor = self.make().fit(*train)
        copy = self.make().restore(load(save(regressor.state_dict())))
        assert_close(copy(train.inputs).mean, regressor(train.inputs).mean, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("saved", "restoring", "overrides"),
    [
        ("dlr", "displacement", {}),
        ("fsnlr", "dlr", {}),
        ("fsnlr", "displacement", {}),
        ("fsnlr", "dnlr", {}),
        ("fsnlr", "fsnlr", {"kernel": {"_target_": "gpytorch.kernels.RQKernel"}}),
    ],
)
def test_another_regressors_state_is_refused(saved, restoring, overrides):
    state = configured(saved).fit(*toy_examples(people=3)).state_dict()
    with pytest.raises(InputError, match="does not match"):
        configured(restoring, **overrides).restore(state)
