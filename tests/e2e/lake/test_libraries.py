"""Where the connectors look for their libraries."""

import pyarrow as pa
import pyarrow.parquet as pq

import support


def test_no_library_is_loaded_from_the_current_folder(tmp_path):
    pq.write_table(pa.table({"id": [7]}), tmp_path / "a.parquet")
    (tmp_path / "libcurl.so.4").write_text("left here by someone else")
    arguments = ["preview", "read_parquet", "path=a.parquet", "--format=jsonl"]
    assert support.cli(*arguments, cwd=tmp_path).stdout == '{"id":7}\n'
