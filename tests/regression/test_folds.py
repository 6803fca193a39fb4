import pytest
import torch

from facegp.regression.folds import held_out_folds, sample_people

PEOPLE = torch.tensor([7, 3, 7, 90, 3, 12, 7])


@pytest.mark.parametrize(("asked", "made"), [(2, 2), (10, 4)])
def test_folds_hold_each_row_out_once_and_never_split_a_person(asked, made):
    folds = held_out_folds(PEOPLE, asked)
    assert len(folds) == made and (torch.stack(folds).sum(0) == 1).all()
    assert not any(torch.isin(PEOPLE[held], PEOPLE[~held]).any() for held in folds)


def test_one_person_makes_no_folds():
    assert held_out_folds(torch.tensor([4, 4]), 5) == []


def test_a_sample_is_not_taken_over_by_someone_with_many_photos():
    people = torch.cat([torch.zeros(500).long(), torch.arange(1, 61).repeat(2)])
    rows = sample_people(people, 100)
    assert len(rows.unique()) == 100 and (people[rows] == 0).sum() <= 5


def test_a_large_limit_keeps_every_row():
    assert sample_people(PEOPLE, 100).tolist() == list(range(len(PEOPLE)))
