"""ORDER BY, then a file writer: the files, in the order of their names, have the query's order."""

import json
import logging

import apache_beam as beam
import duckdb
import pytest

import support
import tiebeam

ROWS = 20_000
# `id` is each number below ROWS once, in no order. Most rows share one value of `grade`.
SQL = f"""
    SELECT id, greatest(id % 10, 7) AS grade, id % 40 AS lot
    FROM (SELECT i * 7919 % {ROWS} AS id FROM range({ROWS}) AS numbers(i))
    ORDER BY grade, id DESC
"""
EXPECTED = sorted(range(ROWS), key=lambda n: (max(n % 10, 7), -n))
LOST_ORDER = "may not be in the order of ORDER BY"


def ids_in(file):
    if file.suffix == ".parquet":
        config = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        found = duckdb.connect(config=config).execute("SELECT id FROM read_parquet(?)", [str(file)])
        return [n for (n,) in found.fetchall()]
    if file.suffix == ".avro":
        shown = support.cli("preview", "read_avro", f"path={file}", "--limit=0", "--format=jsonl")
        return [json.loads(line)["id"] for line in shown.stdout.splitlines()]
    lines = file.read_text().splitlines()
    if file.suffix.startswith(".json"):
        return [json.loads(line)["id"] for line in lines]
    return [int(line.partition(",")[0]) for line in lines[file.suffix == ".csv" :]]


def files_in(folder):
    return [ids_in(file) for file in sorted(folder.glob("part-*"))]


def joined(files):
    return [n for file in files for n in file]


def assert_each_lot_is_in_order(folder):
    for lot in range(40):
        assert joined(files_in(folder / f"lot={lot}")) == [n for n in EXPECTED if n % 40 == lot]


@pytest.mark.portable
@pytest.mark.full("flink", "spark")
def test_each_format_keeps_the_order(runner, tmp_path):
    kinds = ("csv", "json", "avro", "parquet", "text")

    def build(pipeline):
        rows = pipeline | tiebeam.Query(SQL, num_partitions=7)
        texts = rows | tiebeam.Select(["CAST(id AS STRING) AS id"])
        for kind in kinds:
            write = tiebeam.Transform(f"write_{kind}", path=tmp_path / kind / "part")
            (texts if kind == "text" else rows) | write

    assert runner.run(build).counter("unordered_rows") == 0
    for kind in kinds:
        files = files_in(tmp_path / kind)
        assert joined(files) == EXPECTED, kind
        assert len(files) == 7


@pytest.mark.portable
def test_a_stock_client_keeps_the_order_in_shards_and_folders(runner, service, tmp_path):
    def build(pipeline):
        rows = pipeline | service.transform("query", sql=SQL, num_partitions=7)
        some = rows | "some" >> service.transform("filter", keep="id % 3 = 0")
        some | "shards" >> service.transform("write_csv", path=tmp_path / "part", num_shards=3)
        # More folders than one bundle may have files open.
        write = service.transform("write_csv", path=tmp_path / "lots/part", partition_by=["lot"])
        rows | "folders" >> write

    assert runner.run(build).counter("unordered_rows") == 0
    assert joined(files_in(tmp_path)) == [n for n in EXPECTED if n % 3 == 0]
    assert_each_lot_is_in_order(tmp_path / "lots")


@pytest.mark.parametrize(("ranges", "shards"), [(None, 1), (None, 12), (7, 3), (3, 7)])
def test_shards_are_even_stretches_of_the_result(runner, tmp_path, ranges, shards):
    write = tiebeam.WriteParquet(tmp_path / "part", num_shards=shards)
    runner.run(lambda p: p | tiebeam.Query(SQL, num_partitions=ranges) | write)
    files = files_in(tmp_path)
    assert joined(files) == EXPECTED
    assert len(files) == shards
    assert max(map(len, files)) < 1.15 * ROWS / shards


def test_shards_of_folders_keep_the_order(runner, tmp_path):
    write = tiebeam.WriteCsv(tmp_path / "part", num_shards=2, partition_by="lot")
    runner.run(lambda p: p | tiebeam.Query(SQL, num_partitions=5) | write)
    assert_each_lot_is_in_order(tmp_path)
    assert max(len(files_in(folder)) for folder in tmp_path.glob("lot=*")) == 2


@pytest.mark.parametrize(("limit", "offset"), [(5000, 30), (2, 0), (0, 0)])
def test_a_limit_keeps_the_order_and_spare_shards_come_last(runner, tmp_path, limit, offset):
    query = tiebeam.Query(f"{SQL} LIMIT {limit} OFFSET {offset}", num_partitions=7)
    runner.run(lambda p: p | query | tiebeam.WriteCsv(tmp_path / "part", num_shards=4))
    files = files_in(tmp_path)
    assert joined(files) == EXPECTED[offset : offset + limit]
    assert len(files) == 4


def test_a_shard_too_large_for_memory_keeps_the_order(runner, tmp_path):
    sql = "SELECT i AS id, list_transform(range(40), lambda j: hash(i, j) >> 1)::BIGINT[] AS noise"
    query = tiebeam.Query(
        f"{sql} FROM range(60000) AS numbers(i) ORDER BY id DESC", num_partitions=3
    )
    runner.run(lambda p: p | query | tiebeam.WriteParquet(tmp_path / "part", num_shards=1))
    assert files_in(tmp_path) == [list(range(60000))[::-1]]


@pytest.mark.portable
def test_rows_that_the_runner_carries_are_whole_and_counted_as_unordered(runner, tmp_path, caplog):
    def build(pipeline):
        rows = pipeline | tiebeam.Query(SQL, num_partitions=7)
        rows = rows | beam.Filter(lambda row: True)
        rows | tiebeam.WriteCsv(tmp_path / "part")

    with caplog.at_level(logging.WARNING):
        assert runner.run(build).counter("unordered_rows") == ROWS
    assert sorted(joined(files_in(tmp_path))) == list(range(ROWS))
    assert runner.name != "fnapi" or LOST_ORDER in caplog.text


def test_other_steps_see_one_final_pane_and_a_later_query_ends_the_order(runner, tmp_path):
    def describe(_, pane=beam.DoFn.PaneInfoParam):
        return pane.is_first, pane.is_last

    def build(pipeline):
        rows = pipeline | tiebeam.Query(SQL, num_partitions=7)
        rows | beam.Map(lambda row: row.id) | beam.io.WriteToText(str(tmp_path / "beam/part"))
        again = rows | "Again" >> tiebeam.Query("SELECT DISTINCT lot AS id FROM input")
        again | tiebeam.WriteCsv(tmp_path / "again/part")
        return rows | beam.Map(describe) | beam.Distinct()

    outcome = runner.run(build)
    assert outcome.rows == [(True, True)]
    assert outcome.counter("unordered_rows") == 0
    assert sorted(joined(files_in(tmp_path / "beam"))) == list(range(ROWS))
