import pytest

from facegp.errors import InputError
from facegp.io.atomic import replacing


def test_the_file_changes_only_once_it_is_whole(tmp_path):
    path = tmp_path / "new/a.txt"
    with replacing(path) as temporary:
        temporary.write_text("first")
        assert temporary.suffix == ".txt" and not path.exists()
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("sec")
        raise KeyboardInterrupt
    assert path.read_text() == "first" and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["", "file/a.txt"])
def test_an_impossible_place_is_a_users_mistake(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"is a folder|cannot be written"), replacing(tmp_path / name):
        pass
