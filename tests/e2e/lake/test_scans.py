"""Scans of any reader, and the filter that every file format is given."""

import json

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support

NUMBERS = pa.table({"n": range(1000), "square": [n * n for n in range(1000)]})


def scan(runner, call, reader, settings, **options):
    settings = {name: str(value) for name, value in settings.items()}
    return runner.run(lambda p: p | call("scan_table", reader=reader, settings=settings, **options))


def test_a_scan_is_pushed_into_parquet_and_delta(runner, call, tmp_path):
    pq.write_table(NUMBERS, tmp_path / "a.parquet", row_group_size=100)
    for start in range(0, 1000, 250):
        deltalake.write_deltalake(tmp_path / "t", NUMBERS.slice(start, 250), mode="append")
    wanted = {"columns": ["square"], "filter": "n < 3 OR n = 999"}
    own = {"filter": "n > 0 AND n < 900"}
    parquet = scan(runner, call, "read_parquet", {"path": tmp_path / "a.parquet", **own}, **wanted)
    assert (parquet.rows, parquet.counter("rows_read")) == ([(1,), (4,)], 100)
    delta = scan(runner, call, "read_delta", {"path": tmp_path / "t", **own}, **wanted)
    assert (delta.rows, delta.counter("files_skipped")) == ([(1,), (4,)], 2)


def test_a_plugins_reader_takes_the_filter_and_the_host_selects(runner, call):
    wanted = {"columns": ["square", "n"], "filter": "n BETWEEN 199 AND 200"}
    outcome = scan(runner, call, "read_squares", {}, **wanted)
    assert sorted(outcome.rows) == [(199 * 199, 199), (200 * 200, 200)]
    assert outcome.counter("blocks_read", "tables") == 2


def test_a_reader_that_takes_no_scan_gives_the_same_rows(runner, call, tmp_path):
    (tmp_path / "a").write_bytes(bytes([0, 1, 0, 2, 1, 0]))
    outcome = scan(runner, call, "read_cells", {"path": tmp_path / "a"}, filter="n > 1")
    assert sorted(outcome.rows) == [(2,), (256,)]


def test_which_rows_are_bad_does_not_depend_on_the_scan(runner, call, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n3,x\n")
    settings = {"path": tmp_path / "a.csv", "schema": "a INT, b INT", "error_handling": "bad"}
    assert scan(runner, call, "read_csv", settings, columns=["a"]).rows == [(1,)]


def test_a_plugins_format_skips_blocks_and_folders(runner, call, tmp_path):
    for key in "ab":
        (tmp_path / f"key={key}").mkdir()
        (tmp_path / f"key={key}/0").write_bytes(NUMBERS["n"].chunk(0).buffers()[1])
    read = call("read_files", path=str(tmp_path), format="sorted", filter="key = 'b' AND n = 250")
    outcome = runner.run(lambda p: p | read)
    assert (outcome.rows, outcome.counter("rows_read")) == ([(250, "b")], 100)


def test_a_text_file_is_not_opened_if_its_folder_is_ruled_out(runner, call, tmp_path):
    for folder, text in (("1", "n\n7\n8\n"), ("2", '"'), ("__HIVE_DEFAULT_PARTITION__", "n\n9\n")):
        (tmp_path / f"k={folder}").mkdir()
        (tmp_path / f"k={folder}/a.csv").write_text(text)
    options = {
        "schema": "n INT, k INT",
        "columns": ["n"],
        "filter": "(k < 2 OR k IS NULL) AND n > 7",
    }
    rows = runner.run(lambda p: p | call("read_csv", path=str(tmp_path), **options)).rows
    assert sorted(rows) == [(8,), (9,)]


def test_describing_gives_the_scans_type_and_estimate(describe, tmp_path):
    pq.write_table(NUMBERS, tmp_path / "a.parquet")
    settings = {"path": str(tmp_path / "a.parquet")}
    assert describe("read_parquet", settings, "columns=square", "filter=n > 1") == {
        "arrow": ":+s(square:l?)",
        "estimate": [1000, 8000],
    }
    assert describe("read_squares", {"blocks": "2"}, "columns=n")["estimate"][0] == 200
    (tmp_path / "k=x").mkdir()
    (tmp_path / "k=x/0").write_bytes(bytes(80))
    found = describe("read_files", {"path": str(tmp_path / "k=*"), "format": "sorted"})
    assert found["estimate"] == [10, 10 * (8 + 9)]


def test_each_kind_has_its_arrow_type(describe, tmp_path):
    schema = (
        "a BOOLEAN NOT NULL, b TINYINT, c SMALLINT, d INT, e FLOAT, f DOUBLE, g DECIMAL(9,2), "
        "h BYTES, i DATE, j TIMESTAMP, k ARRAY<STRING>, l MAP<STRING NOT NULL, BIGINT>"
    )
    assert describe("read_json", {"path": str(tmp_path / "a"), "schema": schema})["arrow"] == (
        ":+s(a:b b:c? c:s? d:i? e:f? f:g? g:d:9,2? h:z? i:tdD? j:tsu:UTC? k:+l?(element:u?) "
        "l:+m?(key_value:+s(key:u value:l?)))"
    )


@pytest.mark.parametrize("transform", ["describe_table", "scan_table"])
def test_a_mistake_in_a_scan_is_named(table_plugins, transform):
    for words, cause in (
        (["reader=read_square"], "read_squares"),
        (["reader=read_squares", "columns=sqare"], "square"),
        (["reader=read_squares", "filter=m > 1"], "m > 1"),
    ):
        done = support.cli("preview", transform, *words, "--plugin-dir", table_plugins, status=1)
        assert cause in done.stderr


def test_readers_are_listed_with_their_options(table_plugins):
    done = support.cli("preview", "list_readers", "--plugin-dir", table_plugins, "--format=jsonl")
    readers = json.loads(json.loads(done.stdout)["json"])
    assert {
        "read_delta": "path",
        "read_csv": "path",
        "read_squares": "blocks",
    }.items() <= readers.items()
    assert all(name.startswith("read_") for name in readers)
