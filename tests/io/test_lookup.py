import shutil

import numpy as np
import pytest

from facegp.errors import InputError
from facegp.io.labels import Face, labels_beside, make_landmarks, read_landmarks, write_faces
from tests.io.faces import distance, face_on, photo


def test_labels_beside_passes_over_notes_and_asks_between_rivals(tmp_path):
    image = photo(tmp_path / "me.jpg")
    with pytest.raises(InputError, match="no label file beside it"):
        labels_beside(image)
    (tmp_path / "me.txt").write_text("taken in May\n")
    (tmp_path / "me.jpg.json").write_text('{"title": "me.jpg"}')
    write_faces([face_on(image)], tmp_path / "me.PTS", "pts")
    assert labels_beside(image) == tmp_path / "me.PTS"
    write_faces([face_on(image)], tmp_path, "tem")
    with pytest.raises(InputError, match=r"several label files beside it \(me.PTS, me.tem\)"):
        labels_beside(image)


def test_equal_names_are_told_apart_by_their_folders_after_a_move(tmp_path):
    faces = [face_on(photo(tmp_path / f"old/{who}/1.jpg", 99 * n), n) for n, who in enumerate(["ann", "bob"])]
    write_faces(faces, tmp_path / "set.json", "coco")
    (tmp_path / "old").rename(tmp_path / "new")
    assert distance(read_landmarks(tmp_path / "set.json", tmp_path / "new/bob/1.jpg"), faces[1]) < 1e-4
    with pytest.raises(InputError, match="has no face on"):
        read_landmarks(tmp_path / "set.json", photo(tmp_path / "new/cat/1.jpg", 200))


def test_a_copy_of_the_image_matches_but_a_namesake_does_not(tmp_path):
    face = face_on(photo(tmp_path / "ann/1.jpg"))
    write_faces([face], tmp_path / "set.json", "coco")
    copy = shutil.copy(face.image, tmp_path)
    assert distance(read_landmarks(tmp_path / "set.json", copy), face) < 1e-4
    with pytest.raises(InputError, match=r"has no face on .*bob.* \(its first is on .*ann"):
        read_landmarks(tmp_path / "set.json", photo(tmp_path / "bob/1.jpg", 99))


def test_a_person_or_a_box_chooses_between_faces(tmp_path):
    image, path = photo(tmp_path / "group.jpg"), tmp_path / "set.xml"
    square = np.array([[0, 0], [10, 10]])
    people = {"ann": 0, "bob": 50}
    write_faces(
        [Face(make_landmarks(square + x), image, person=who) for who, x in people.items()], path, "cvat"
    )
    assert read_landmarks(path, image, person="bob").bounds() == (50, 50, 10, 10)
    assert read_landmarks(path, image, box=(0, 0, 20, 20)).person == "ann"
    with pytest.raises(InputError, match=r"has 2 faces on .*group\.jpg"):
        read_landmarks(path, image, person="cat")


def test_pupils_beside_a_full_markup_are_no_second_face(tmp_path):
    image = photo(tmp_path / "a.jpg")
    write_faces(
        [Face(make_landmarks([[40, 40], [50, 40]]), image), face_on(image)], tmp_path / "s.json", "coco"
    )
    assert read_landmarks(tmp_path / "s.json", image).landmarks.size == 12
