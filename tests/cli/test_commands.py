"""The command line: help, sweeps, paths and mistakes."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from facegp.cli import commands
from facegp.cli.main import main
from facegp.io.saved import BUNDLED_PRIOR
from tests.cli.running import ROOT, assert_same_rows, finished, fit, python, refusal, rows_in, write_photos


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("script", "key"), [("fit.py", "save_models"), ("train.py", "shape_modes")])
def test_help_lists_the_keys_without_importing_torch(script, key):
    status, printed, imports = finished(python("-X", "importtime", ROOT / script, "--help"))
    assert status == 0 and key in printed and "preset: default | fast" in printed
    assert "facegp.cli.main" in imports and "torch" not in imports


def test_cfg_prints_the_configuration_and_runs_nothing(capsys):
    main(["fit", "input=2024_01", "--cfg", "job", "export=tem,coco"])
    printed = yaml.safe_load(capsys.readouterr().out)
    assert (printed["input"], printed["export"]) == ("2024_01", ["tem", "coco"])
    assert not os.listdir()


def test_awkward_paths_work_from_end_to_end(monkeypatch):
    folder = r"José (1), take=2 it's \${a} ${b}"
    monkeypatch.setenv("HOME", os.getcwd())
    rows = fit(*write_photos(folder, 1), "export=pts", output=f"{folder}/[out]")
    assert (rows[1].image, rows[1].status) == (f"{folder}/photos0/0.png", "ok")
    assert Path(folder, "[out]/labels/0.pts").exists()
    main(["fit", f"reference=~/{folder}/p0.png", f"input=~/{folder}/photos0", "output=~/2024_01"])
    assert_same_rows(rows_in("2024_01"), rows)


def test_each_job_of_a_sweep_has_its_own_folder():
    reference, _ = write_photos("a, b", 1)
    main(["fit", reference, "--multirun", "input=a, b/photos0", "output=${x}", "preset=default,fast"])
    for job, views in enumerate((3, 2)):
        assert [row.status for row in rows_in(f"${{x}}/{job}")] == ["reference", "ok"]
        assert (
            yaml.safe_load(Path(f"${{x}}/{job}/config.yaml").read_text())["fitter"]["search"]["views"]
            == views
        )


def test_a_failed_job_does_not_stop_a_sweep():
    reference, _ = write_photos(".", 1)
    assert "absent does not exist" in refusal("-m", reference, "input=absent,photos0")
    assert os.listdir("out") == ["1"] and rows_in("out/1")[1].status == "ok"


def test_a_sweep_of_train_gives_each_prior_its_own_folder(monkeypatch):
    jobs = []
    monkeypatch.setattr(commands, "train", lambda config: jobs.append((config.output, config.data.path)))
    main(["train", "-m", "manifest=é.csv,'b,c.csv'", "output=priors/mine.safetensors"])
    assert jobs == [("priors/0/mine.safetensors", "é.csv"), ("priors/1/mine.safetensors", "b,c.csv")]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("input=absent.jpg", "absent.jpg does not exist; check"),
        ("markup=imm58", "p0.png has 68 points, but markup imm58 has 58; name"),
        ("prior=cut.safetensors", "cut.safetensors is truncated"),
        ("ouput=x", "no key ouput; did you mean output="),
        ("smooth=no", "smooth=no is not valid; give true or false"),
        ("preset=null", "preset=null is unknown; choose from"),
        ("device=cuda:99", "device=cuda:99 is not available"),
        ("output=p0.png/out", "p0.png/out cannot be written"),
        ("output=", "nowhere to write"),
        ("export=pst", "does not write pst labels; choose from"),
        ("fitter.search.views=1.5", "0.png could not be fitted"),
        ("--input", "no option --input; write key=value"),
        ("holiday photos", "holiday photos cannot be read; write key=value"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_nothing(mistake, message, capfd):
    arguments = write_photos(".", 1)
    shutil.copy(BUNDLED_PRIOR, "cut.safetensors")
    os.truncate("cut.safetensors", 100_000)
    before = sorted(Path().rglob("*"))
    assert message in refusal(*arguments, mistake, output="new/out")
    assert capfd.readouterr() == ("", "")
    assert sorted(Path().rglob("*")) == before


def test_an_unknown_command_lists_the_known_ones():
    with pytest.raises(SystemExit, match="no command fitt; choose from demo, fit"):
        main(["fitt"])
