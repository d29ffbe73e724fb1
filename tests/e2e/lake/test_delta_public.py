"""Tables that Spark, Databricks and others wrote."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tiebeam
from e2e.lake.delta_helpers import drop_commits, maintain, preview, their_rows, tuples
from support import assert_same_rows

ROW_COUNTS = {
    "basic-with-inserts-deletes-checkpoint": 41,
    "basic_partitioned": 6,
    "data-reader-escaped-chars": 3,
    "data-reader-map": 10,
    "data-reader-nested-struct": 10,
    "data-reader-primitives": 11,
    "data-reader-timestamp_ntz": 9,
    "delta-0.8.0-null-partition": 2,
    "delta-0.8.0-special-partition": 2,
    "dv-partitioned-with-checkpoint": 35,
    "multi-part-checkpoint": 31,
    "parquet-all-types": 200,
    "table-with-columnmapping-mode-id": 6,
    "table-with-columnmapping-mode-name": 6,
    "table-with-dv-small": 8,
    "v2-checkpoint-json": 10,
}
CHECKPOINTS = {
    "basic-with-inserts-deletes-checkpoint": 10,
    "dv-partitioned-with-checkpoint": 10,
    "multi-part-checkpoint": 1,
    "v2-checkpoint-json": 2,
}


def expected_rows(folder):
    files = sorted((folder / "expected").rglob("*.parquet"))
    if not files:
        return their_rows(folder / "delta")
    tables = [pq.ParquetFile(file, coerce_int96_timestamp_unit="us").read() for file in files]
    return tuples(pa.concat_tables(tables))


@pytest.fixture(scope="module")
def rows_read(runner, public_data):
    tables = {folder.parent.name: folder for folder in public_data.glob("delta/*/delta")}
    assert tables.keys() == ROW_COUNTS.keys()
    return runner.run(
        lambda p: {name: p | name >> tiebeam.ReadDelta(path) for name, path in tables.items()}
    ).rows


@pytest.mark.parametrize("name", ROW_COUNTS)
def test_a_table_reads_as_its_writer_expected(rows_read, public_data, name):
    assert len(rows_read[name]) == ROW_COUNTS[name]
    assert_same_rows(rows_read[name], expected_rows(public_data / "delta" / name))


@pytest.mark.parametrize(("name", "version"), CHECKPOINTS.items())
def test_a_checkpoint_stands_in_for_its_commits(public_data, tmp_path, name, version):
    whole = public_data / "delta" / name / "delta"
    copy = shutil.copytree(whole, tmp_path / "t", copy_function=shutil.copyfile)
    (copy / "_delta_log").chmod(0o755)
    drop_commits(copy, below=version + 1)
    assert_same_rows(preview("read_delta", copy), preview("read_delta", whole))


@pytest.mark.parametrize(
    ("name", "condition", "keep"),
    [
        (
            "dv-partitioned-with-checkpoint",
            "col1 >= 20 AND part < 7",
            lambda r: r["col1"] >= 20 and r["part"] < 7,
        ),
        ("table-with-dv-small", "value > 4", lambda r: r["value"] > 4),
        ("table-with-columnmapping-mode-id", "LongType > 2", lambda r: (r["LongType"] or 0) > 2),
        ("table-with-columnmapping-mode-name", "LongType IS NULL", lambda r: r["LongType"] is None),
        ("data-reader-timestamp_ntz", "tsNtzPartition IS NULL", lambda r: not r["tsNtzPartition"]),
    ],
)
def test_a_filter_keeps_exactly_its_rows(public_data, name, condition, keep):
    path = public_data / "delta" / name / "delta"
    expected = [row for row in preview("read_delta", path) if keep(row)]
    assert 0 < len(expected) < ROW_COUNTS[name]
    assert_same_rows(preview("read_delta", path, filter=condition), expected)


@pytest.mark.parametrize("name", ["dv-partitioned-with-checkpoint", "parquet-all-types"])
def test_compacting_and_vacuuming_keep_the_rows(public_data, tmp_path, name):
    whole = public_data / "delta" / name / "delta"
    copy = shutil.copytree(whole, tmp_path / "t", copy_function=shutil.copyfile)
    for folder in (copy, *filter(lambda path: path.is_dir(), copy.rglob("*"))):
        folder.chmod(0o755)
    maintain("delta_compact", copy)
    maintain("delta_vacuum", copy, retention_hours=0, allow_short_retention=True, dry_run=False)
    assert_same_rows(preview("read_delta", copy), preview("read_delta", whole))
    assert_same_rows(their_rows(copy), their_rows(whole))
