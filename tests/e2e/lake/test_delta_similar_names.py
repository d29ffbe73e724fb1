"""A table's columns are told apart by their exact names, or else by letter case alone."""

import deltalake
import pyarrow as pa
import pytest

import tiebeam
from e2e.lake.delta_helpers import add, column, commit, metadata, preview, protocol, write


def stored(path):
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
    return pa.table(query.execute("SELECT * FROM t ORDER BY n").read_all()).to_pylist()


@pytest.mark.parametrize(("old", "new"), [("_id", "id"), ("user-id", "user_id")])
def test_a_column_that_gains_a_twin_is_read_compacted_and_written(runner, tmp_path, old, new):
    rows = [{"n": 1, old: "old", "s": {old: "in"}}]
    deltalake.write_deltalake(tmp_path, pa.Table.from_pylist(rows))
    rows.append({"n": 2, old: "x", new: "y", "s": {old: "p", new: "q"}})
    deltalake.write_deltalake(
        tmp_path, pa.Table.from_pylist(rows[1:]), mode="append", schema_mode="merge"
    )
    rows[0] |= {new: None, "s": {old: "in", new: None}}
    shown = f"{new}_2"
    assert sorted(preview("read_delta", tmp_path), key=lambda row: row["n"]) == [
        {"n": 1, shown: "old", new: None, "s": {shown: "in", new: None}},
        {"n": 2, shown: "x", new: "y", "s": {shown: "p", new: "q"}},
    ]
    assert preview("read_delta", tmp_path, columns=old, filter=f"{new} IS NULL") == [{shown: "old"}]

    runner.run(lambda p: p | tiebeam.DeltaCompact(tmp_path))
    assert len(deltalake.DeltaTable(tmp_path).file_uris()) == 1
    assert stored(tmp_path) == rows

    write(runner, tmp_path, [(3, "new", "older")], {"n": int, new: str, shown: str})
    assert stored(tmp_path)[2] == {"n": 3, old: "older", new: "new", "s": None}


def test_a_dropped_column_is_not_its_twin_but_letter_case_is_ignored(tmp_path):
    file = add(tmp_path, {"_id": [1], "QTY": [2]})
    commit(tmp_path, 0, protocol(), metadata([column("id"), column("qty")]), file)
    assert preview("read_delta", tmp_path) == [{"id": None, "qty": 2}]


def test_merge_schema_adds_a_name_that_is_only_alike_and_refuses_a_doubt(runner, tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"n": [1], "_id": ["old"]}))
    with pytest.raises(Exception, match="could be the input's 'id' or 'id_2'"):
        write(runner, tmp_path, [("y", "x")], {"id": str, "id_2": str}, merge_schema=True)
    write(runner, tmp_path, [(2, "y", "x")], {"n": int, "id_": str, "id": str}, merge_schema=True)
    assert stored(tmp_path) == [
        {"n": 1, "_id": "old", "id_": None},
        {"n": 2, "_id": "x", "id_": "y"},
    ]


def test_an_input_that_could_be_either_column_is_refused(runner, tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"n": [1], "_id": ["a"], "ID": ["b"]}))
    with pytest.raises(Exception, match="could be the column '_id' or 'ID'"):
        write(runner, tmp_path, [(2, "c")], {"n": int, "id": str})
    write(runner, tmp_path, [(2, "d", "c")], {"n": int, "ID": str, "id": str})
    assert stored(tmp_path)[1] == {"n": 2, "_id": "c", "ID": "d"}
