"""What a killed worker had spilled is removed by the next query, and nothing else is."""

import fcntl
import os

from e2e.query import engines


def test_only_a_folder_that_was_left_behind_is_removed(tmp_path):
    left, in_use, other = (
        tmp_path / name
        for name in (f"tiebeam-query-{'a' * 32}", f"tiebeam-query-{'b' * 32}", "tiebeam-query-mine")
    )
    for folder in (left, in_use, other):
        folder.mkdir()
        (folder / "duckdb_temp_storage").write_text("rows")
    lock = os.open(in_use, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert engines.tiebeam_rows("SELECT 1", spill_directory=tmp_path) == [[1]]
    finally:
        os.close(lock)
    assert sorted(path.parent for path in tmp_path.glob("*/*")) == [in_use, other]
    assert not left.exists()
