"""What has been committed is found again, whichever process wrote it."""

import pytest

from facegp.errors import InputError
from facegp.io.journal import Journal, Piece, Shard

HEAD, TAIL = Piece(b"clip", 0, 3, False, data=b"abc"), Piece(b"clip", 3, 2, True, data=b"de")


def test_pieces_come_back_in_order_and_once_from_any_shard(tmp_path):
    Shard(tmp_path, 0).add([TAIL, TAIL])
    Shard(tmp_path, 5).add([HEAD, TAIL])
    with Journal(tmp_path) as journal:
        assert list(journal.pieces(b"clip")) == [HEAD, TAIL]
        assert (journal.next_frame(b"clip"), journal.next_frame(b"other")) == (None, 0)


@pytest.mark.parametrize(
    ("pieces", "resumed"), [([HEAD], 3), ([TAIL], 0), ([HEAD, Piece(b"clip", 3, 1, fault="cut")], 3)]
)
def test_work_resumes_at_the_first_gap_or_fault(tmp_path, pieces, resumed):
    Shard(tmp_path).add(pieces)
    with Journal(tmp_path) as journal:
        assert journal.next_frame(b"clip") == resumed


def test_a_result_outweighs_another_process_s_failure(tmp_path):
    failure, result = Piece(b"a", fault="\udce9.jpg is missing"), Piece(b"a", count=1, data=b"x")
    Shard(tmp_path, 0).add([failure])
    with Journal(tmp_path) as journal:
        assert list(journal.pieces(b"a")) == [failure] and not journal.has_results()
    Shard(tmp_path, 1).add([result])
    with Journal(tmp_path) as journal:
        assert list(journal.pieces(b"a")) == [result] and journal.has_results()


def test_a_damaged_file_is_named(tmp_path):
    Shard(tmp_path).path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"results0\.sqlite is damaged.*delete it"):
        Journal(tmp_path)
