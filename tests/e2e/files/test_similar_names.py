"""A name that is only like a column's never takes that column from its owner."""

import csv
import json

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.files.helpers import assert_mentions, read, refusal, write

FORMATS = ["csv", "json", "avro", "parquet"]
# The older name, the newer one, and what the older is read as beside it.
PAIRS = [("_id", "id", "id_2"), ("user-id", "user_id", "user_id_2")]


def avro_type(value, name):
    if not isinstance(value, dict):
        return "string" if isinstance(value, str) else "long"
    fields = [{"name": key, "type": avro_type(item, name + key)} for key, item in value.items()]
    return {"type": "record", "name": name, "fields": fields}


def save(path, kind, row):
    path = path.with_suffix(f".{kind}")
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "csv":
        with path.open("w") as out:
            csv.writer(out).writerows([row, row.values()])
    elif kind == "json":
        path.write_text(json.dumps(row))
    elif kind == "avro":
        with path.open("wb") as out:
            fastavro.writer(out, avro_type(row, "R"), [row])
    else:
        pq.write_table(pa.Table.from_pylist([row]), path)


def rows(kind, path, **options):
    lenient = {"allow_missing_columns": True} if kind == "csv" else {}
    return sorted(read(f"read_{kind}", path, **lenient, **options), key=lambda row: row["n"])


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(("old", "new", "shown"), PAIRS)
def test_a_column_that_gains_a_twin_keeps_its_values(tmp_path, kind, old, new, shown):
    save(tmp_path / "a", kind, {"n": 1, old: "old"})
    save(tmp_path / "b", kind, {"n": 2, new: "y", old: "x"})
    save(tmp_path / "c", kind, {"n": 3, new: "new"})

    def expected(name):
        values = [(1, "old", None), (2, "x", "y"), (3, None, "new")]
        return [{"n": n, name: first, new: second} for n, first, second in values]

    assert rows(kind, tmp_path) == expected(shown)
    assert rows(kind, tmp_path, columns=["n", old, new]) == expected(shown)
    assert [row[shown] for row in rows(kind, tmp_path, columns=["n", old])] == ["old", "x", None]
    assert rows(kind, tmp_path, schema=f'n INT, {new} STRING, "{old}" STRING') == expected(old)


@pytest.mark.parametrize("kind", ["json", "avro", "parquet"])
def test_nested_twins_keep_their_values_and_types(tmp_path, kind):
    save(tmp_path / "a", kind, {"n": 1, "s": {"_id": "old"}})
    save(tmp_path / "b", kind, {"n": 2, "s": {"id": 7}})
    save(tmp_path / "c", kind, {"n": 3, "s": {"id": 8, "_id": "x"}})
    found = [(row["s"]["id_2"], row["s"]["id"]) for row in rows(kind, tmp_path)]
    assert found == [("old", None), (None, 7), ("x", 8)]


@pytest.mark.parametrize("kind", ["csv", "avro", "parquet"])
def test_spellings_that_never_meet_are_one_column_unless_their_signs_differ(tmp_path, kind):
    save(tmp_path / "a", kind, {"n": 1, "Unit price": 5, "cost ($)": 1})
    save(tmp_path / "b", kind, {"n": 2, "unit_price": 6, "cost (€)": 2})
    assert rows(kind, tmp_path) == [
        {"n": 1, "Unit_price": 5, "cost": 1, "cost_2": None},
        {"n": 2, "Unit_price": 6, "cost": None, "cost_2": 2},
    ]


@pytest.mark.parametrize("kind", ["csv", "avro", "parquet"])
@pytest.mark.parametrize(
    ("row", "schema"),
    [
        ({"_id": "a"}, "id STRING, id_2 STRING"),
        ({"_id": "a", "ID": "b"}, "id STRING"),
        ({"user-id": "a", "user_id": "b"}, "userid STRING"),
    ],
)
def test_a_schema_that_leaves_two_candidates_is_refused(tmp_path, kind, row, schema):
    save(tmp_path / "a", kind, {"n": 1} | row)
    message = refusal(f"read_{kind}", tmp_path, schema=f"n INT, {schema}")
    assert_mentions(message, "unclear whether", f"'{next(iter(row))}'")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(("old", "new"), [pair[:2] for pair in PAIRS])
@pytest.mark.parametrize("files", ["ab", "ba"])
def test_a_schemas_field_is_not_filled_by_its_twin(tmp_path, kind, old, new, files):
    schema = f"n INT, {new} STRING"
    save(tmp_path / files[0], kind, {"n": 1, old: "m1"})
    assert rows(kind, tmp_path, schema=schema) == [{"n": 1, new: "m1"}]
    save(tmp_path / files[1], kind, {"n": 2, old: "m2", new: "x"})
    message = refusal(f"read_{kind}", tmp_path, schema=schema)
    assert_mentions(message, f"'{old}' would be read as '{new}'")


@pytest.mark.parametrize("kind", ["json", "avro", "parquet"])
def test_a_schemas_nested_field_is_not_filled_by_its_twin(tmp_path, kind):
    schema = "n INT, s ROW<id STRING>, t ROW<id STRING>"
    both = {"_id": "m", "id": "x"}
    save(tmp_path / "a", kind, {"n": 1, "s": {"_id": "m1"}, "t": both})
    assert rows(kind, tmp_path, schema=schema) == [{"n": 1, "s": {"id": "m1"}, "t": {"id": "x"}}]
    save(tmp_path / "b", kind, {"n": 2, "s": both, "t": both})
    assert_mentions(refusal(f"read_{kind}", tmp_path, schema=schema), "'_id' would be read as 'id'")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("both", [{"_id": "m2", "id": "x"}, {"id": None, "_id": "m2"}])
def test_json_records_show_a_twin_in_either_order(tmp_path, step, both):
    path = write(tmp_path / "a.json", "\n".join(map(json.dumps, [{"_id": "m1"}, both][::step])))
    for options in ({}, {"error_handling": "bad"}):
        message = refusal("read_json", path, schema="id STRING", **options)
        assert_mentions(message, "'_id' would be read as 'id'")


@pytest.mark.parametrize("kind", FORMATS)
def test_a_twin_is_found_in_a_file_that_this_worker_never_reaches(tmp_path, kind):
    save(tmp_path / "a", kind, {"n": 1, "_id": "m1"})
    save(tmp_path / "b", kind, {"n": "stops the read", "id": "x"})
    save(tmp_path / "c", kind, {"n": 2, "_id": "m2", "id": "x"})
    message = refusal(f"read_{kind}", tmp_path, schema="n INT, id STRING")
    assert_mentions(message, "'_id' would be read as 'id'")


@pytest.mark.parametrize("kind", FORMATS)
def test_sampling_for_twins_adds_and_loses_no_rows(tmp_path, kind):
    for n in range(20):
        save(tmp_path / f"part={n}" / "a", kind, {"n": n, "Unit Price": n + 1})
    found = rows(kind, tmp_path, schema="n INT, unit_price INT, part INT", bundle_size_bytes=100)
    assert found == [{"n": n, "unit_price": n + 1, "part": n} for n in range(20)]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_twin_of_another_type_is_passed_over(tmp_path, kind):
    save(tmp_path / "a", kind, {"n": 1, "_id": "abc", "id": 7})
    assert rows(kind, tmp_path, schema="n INT, id BIGINT") == [{"n": 1, "id": 7}]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(("old", "new", "shown"), PAIRS)
def test_a_folder_does_not_replace_its_twin_in_the_file(tmp_path, kind, old, new, shown):
    save(tmp_path / "t" / f"{old}=outer" / "a", kind, {"n": 1, new: "inner"})
    assert rows(kind, tmp_path / "t") == [{"n": 1, new: "inner", shown: "outer"}]
    assert rows(kind, tmp_path / "t", schema=f"n INT, {new} STRING") == [{"n": 1, new: "inner"}]

    save(tmp_path / "u" / f"{new}=outer" / "a", kind, {"n": 1, old: "inner"})
    assert rows(kind, tmp_path / "u") == [{"n": 1, shown: "inner", new: "outer"}]

    save(tmp_path / "v" / f"{old}=outer" / "a", kind, {"n": 1})
    assert rows(kind, tmp_path / "v", schema=f"n INT, {new} STRING") == [{"n": 1, new: "outer"}]


def test_twin_folders_are_two_columns(tmp_path):
    save(tmp_path / "_id=a" / "f", "json", {"n": 1})
    save(tmp_path / "_id=b" / "id=c" / "f", "json", {"n": 2})
    assert rows("json", tmp_path) == [
        {"n": 1, "id_2": "a", "id": None},
        {"n": 2, "id_2": "b", "id": "c"},
    ]
