"""Overrides are taken as they were typed, and checked."""

import re

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from facegp.errors import InputError
from facegp.io.config import as_typed, configure

PATHS = [
    *("José (1), take=2", "2024_01", "1e3", "true", "it's", 'say "a"', "[a]", "{a:b}", " padded ", "*.jpg"),
    *("C:\\photos\\", "a\\'b", "\\\\host\\share", "${HOME}", "a\\${b}", "a\\\\${b", "a\nb\n", "\udce9.jpg"),
]


def values(override, sweep=False):
    parser = OverridesParser.create()
    parsed = parser.parse_override(as_typed(override, sweep))
    if parsed.is_sweep_override():  # each job's override is written out and read again
        found = [parser.parse_override(f"key={text}").value() for text in parsed.sweep_string_iterator()]
    else:
        found = [parsed.value()]
    return OmegaConf.to_container(OmegaConf.create(found), resolve=True)


@pytest.mark.parametrize("path", PATHS)
def test_a_path_is_taken_as_typed(path):
    assert values(f"input={path}") == [path]


def test_only_a_real_home_is_expanded(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert values("input=~/a") == ["/home/me/a"]
    assert values("input=~draft.jpg") == ["./~draft.jpg"]


def test_in_a_sweep_commas_separate_unless_they_are_quoted_or_in_a_real_name(tmp_path):
    assert values("input=é,2024_01,'a,b'", sweep=True) == ["é", "2024_01", "a,b"]
    (tmp_path / "a,b").touch()
    assert values(f"input={tmp_path}/a,b", sweep=True) == [f"{tmp_path}/a,b"]
    assert values("export=tem,coco", sweep=True) == [["tem"], ["coco"]]


@pytest.mark.parametrize(
    ("typed", "meant"), [("tem", ["tem"]), ("tem,coco", ["tem", "coco"]), ("[tem,coco]", ["tem", "coco"])]
)
def test_a_list_needs_no_brackets(typed, meant):
    assert values(f"export={typed}") == [meant]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("workers=0", "give a whole number from 1"),
        ("devices=null", "give a whole number from 1"),
        ("batch_size=8,16", "batch_size=8,16 is not valid; give a whole number from 1, or sweep"),
        ("frame=procustes", "give procrustes or paper"),
        ("modeller.pooled=99", "give a number from 0 to 1"),
        ("fitter.judge.freedom=none", "give a number"),
        ("fitter.search.steps=2", "give a list"),
        ("fitter.serch.views=1", "did you mean fitter.search.views="),
        ("regressor.folds=3", "give a regressor= that has it"),
        ("preset=fast,paper", "sweep with --multirun"),
        ("=3", "has no key"),
    ],
)
def test_a_wrong_key_or_value_is_refused_with_its_remedy(override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        configure("fit", [override])


def test_values_of_the_right_kind_pass():
    overrides = ["preset=fast", "fitter.judge.freedom=0.5", "fitter.retry=null", "modeller.expressions=smile"]
    config = configure("fit", overrides)
    assert (config.fitter.judge.freedom, config.fitter.retry) == (0.5, None)
    assert config.modeller.expressions == ["smile"]
