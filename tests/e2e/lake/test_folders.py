"""Folders as other programs leave them: with logs, debris, and partitions in the path."""

import json
import uuid

import deltalake
import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from e2e.files.helpers import names_in, read, refusal, write

FORMATS = ["parquet", "avro", "json", "csv"]


def put(path, format="parquet", **row):
    """Writes a file of one row."""
    write(path, "")
    if format == "parquet":
        pq.write_table(pa.Table.from_pylist([row]), path)
    elif format == "avro":
        fields = [
            {"name": k, "type": "long" if isinstance(v, int) else "string"} for k, v in row.items()
        ]
        with path.open("wb") as file:
            fastavro.writer(file, {"type": "record", "name": "Row", "fields": fields}, [row])
    elif format == "json":
        write(path, json.dumps(row))
    else:
        write(path, f"{','.join(row)}\n{','.join(map(str, row.values()))}\n")
    return path


def numbers(path, format="parquet", **options):
    return sorted(row["n"] for row in read(f"read_{format}", path, **options))


def log_batch(folder, name, *files):
    lines = [{"path": f"hdfs://elsewhere/t/{file.name}", "action": "add"} for file in files]
    write(folder / "_spark_metadata" / name, "\n".join(["v1", *map(json.dumps, lines)]))


@pytest.mark.parametrize("format", FORMATS)
def test_of_a_spark_streams_files_only_the_committed_are_read(tmp_path, format):
    table = tmp_path / "t"
    files = [
        put(table / f"p={n % 2}/part-0-{uuid.uuid4()}.{format}", format, n=n) for n in range(6)
    ]
    log_batch(table, "8", files[0])
    log_batch(table, "9.compact", *files[:2])
    log_batch(table, "10", files[2], files[3])
    log_batch(table, "11")
    log_batch(table, ".12.tmp", files[4])
    for path in (table, tmp_path, table / "*/part*"):
        assert numbers(path, format) == [0, 1, 2, 3]
    assert numbers(table / "p=1", format) == [1, 3]
    assert numbers(files[5], format) == [5]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("2", "v1", "a batch is missing"), ("1", "v2", "begin with v1"), ("1", 'v1\n{"pa', "a line")],
)
def test_a_damaged_spark_log_is_refused(tmp_path, name, text, cause):
    log_batch(tmp_path, "0", put(tmp_path / "part-0.parquet", n=1))
    write(tmp_path / "_spark_metadata" / name, text)
    assert cause in refusal("read_parquet", tmp_path)


def test_a_delta_tables_files_are_refused_however_they_are_listed(tmp_path):
    table = tmp_path / "t"
    for n in (1, 2):
        rows = pa.table({"n": [n], "p": [0]})
        deltalake.write_deltalake(table, rows, mode="overwrite", partition_by="p")
    for path in (table, tmp_path, table / "p=0", table / "*/*.parquet", tmp_path / "**/*.parquet"):
        assert "use read_delta" in refusal("read_parquet", path)
        assert "use read_delta" in refusal("read_parquet", path, schema="n BIGINT")
    assert len(numbers(next(table.glob("p=0/*")))) == 1
    put(table / "notes.csv", "csv", n=3)
    assert numbers(table / "*.csv", "csv") == [3]
    assert read("read_text", table / "_delta_log/*.json")


@pytest.mark.parametrize(
    ("log", "paths", "owner"),
    [
        ("metadata/00001-a.metadata.json", ["", "data", "data/p=0/*"], "Iceberg"),
        (".hoodie/hoodie.properties", ["", "data/p=0"], "Hudi"),
        ("data/p=0/.hoodie_partition_metadata", ["data/p=0"], "Hudi"),
    ],
)
def test_other_tables_files_are_refused(tmp_path, log, paths, owner):
    put(tmp_path / "data/p=0/a.parquet", n=1)
    write(tmp_path / log, "{}")
    for path in paths:
        assert f"{owner} table" in refusal("read_parquet", tmp_path / path)


def test_a_folder_that_is_only_called_metadata_is_read(tmp_path):
    put(tmp_path / "metadata/a.parquet", n=1)
    put(tmp_path / "data/a.parquet", n=2)
    assert numbers(tmp_path) == [1, 2]


def test_no_file_is_written_where_a_log_would_hide_it(runner, service, tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"n": [1]}))
    before = names_in(tmp_path)
    sink = service.transform("write_parquet", path=f"{tmp_path}/")
    with pytest.raises(RuntimeError, match="is a Delta table, whose log would not list"):
        runner.run(lambda p: support.typed_rows(p, {"n": int}, [(2,)]) | sink)
    assert [name for name in names_in(tmp_path) if not name.startswith(".")] == before


@pytest.mark.parametrize("format", FORMATS)
def test_a_schema_takes_columns_from_folders_that_the_path_spells_out(tmp_path, format):
    file = put(tmp_path / "t/cc=DE/day=1/a", format, n=5)
    schema = "n BIGINT, cc STRING, day INT NOT NULL"
    for path in (file, file.parent, tmp_path / "t/cc=DE/*/*", tmp_path / "t"):
        assert read(f"read_{format}", path, schema=schema) == [{"n": 5, "cc": "DE", "day": 1}]
    assert read(f"read_{format}", tmp_path / "t/cc=DE") == [{"n": 5, "day": 1}]


@pytest.mark.parametrize("format", FORMATS)
def test_a_spelt_out_folder_leaves_the_files_own_column_alone(tmp_path, format):
    file = put(tmp_path / "n=1/a", format, n=5)
    assert numbers(file.parent, format, schema="n BIGINT") == [5]


def test_an_outer_folder_never_replaces_an_inner_one_of_the_same_key(tmp_path):
    put(tmp_path / "day=1/out/day=2/a", n=5)
    rows = read("read_parquet", tmp_path / "day=1/out", schema="n BIGINT, day INT")
    assert rows == [{"n": 5, "day": 2}]
    assert "two folders give 'day' different values" in refusal("read_parquet", tmp_path)
    assert read("read_parquet", tmp_path, columns="n") == [{"n": 5}]


def test_a_spelt_out_folders_column_can_be_filtered_on_and_serves_paths_from_an_input(
    runner, service, tmp_path
):
    folder = put(tmp_path / "cc=DE/a", n=5).parent
    put(folder / "b", n=6)
    schema = "n BIGINT, cc STRING"
    assert numbers(folder, schema=schema, filter="cc = 'DE'") == [5, 6]
    source = service.transform("read_parquet", path=folder, schema=schema)
    outcome = runner.run(lambda p: support.typed_rows(p, {"path": str}, [("a",), ("b",)]) | source)
    assert sorted(outcome.rows) == [(5, "DE"), (6, "DE")]


@pytest.mark.parametrize("format", FORMATS)
def test_debris_is_skipped_and_counted(runner, service, tmp_path, format):
    put(tmp_path / "cc=DE/000001_0", format, n=1)
    put(tmp_path / f"beam-temp-part-{uuid.uuid4().hex}/a", format, n=2)
    for name in ("cc=DE/000000_0", "cc=DE_$folder$", "_SUCCESS", "cc=DE/.000001_0.crc"):
        write(tmp_path / name, "")
    outcome = runner.run(lambda p: p | service.transform(f"read_{format}", path=tmp_path))
    assert outcome.rows == [(1, "DE")]
    # An empty text file is read, and has no rows.
    assert outcome.counter("files_skipped") == 4 + (format in ("parquet", "avro"))


def test_an_empty_parquet_file_that_is_named_is_still_an_error(tmp_path):
    assert "a.parquet" in refusal("read_parquet", write(tmp_path / "a.parquet", ""))


def test_a_broken_link_does_not_pass_for_an_empty_file(tmp_path):
    put(tmp_path / "a.parquet", n=1)
    (tmp_path / "b.parquet").symlink_to("gone")
    assert "b.parquet" in refusal("read_parquet", tmp_path)
