"""Parquet that others wrote, and Parquet for others to read."""

import base64
import datetime
import decimal
import json
import random
import subprocess
import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from e2e.files.helpers import assert_mentions, read, refusal

UTC = datetime.timezone.utc


def as_shown(value, kind):
    """A pyarrow value as `tiebeam preview` gives it, when parsed with exact numbers."""
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return [as_shown(value[field.name], field.type) for field in kind]
    if pa.types.is_map(kind):
        return [as_shown(item, kind.item_type) for _, item in value]
    if isinstance(value, list):
        return [as_shown(item, kind.value_type) for item in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.datetime):
        return f"{value:%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".")
    if isinstance(value, float):
        return pytest.approx(decimal.Decimal(value), rel=1e-7 if kind == pa.float32() else 1e-16)
    return str(value) if isinstance(value, datetime.date | datetime.time) else value


def assert_reads_as_pyarrow_does(path):
    shown = support.cli("preview", "read_parquet", f"path={path}", "--limit=0", "--format=jsonl")
    decoder = json.JSONDecoder(
        parse_float=decimal.Decimal, object_pairs_hook=lambda pairs: [item for _, item in pairs]
    )
    table = pq.read_table(path)
    expected = [as_shown(row, pa.struct(table.schema)) for row in table.to_pylist()]
    assert [decoder.decode(line) for line in shown.stdout.splitlines()] == expected, path.name


def test_files_from_other_writers(public_data):
    paths = sorted((public_data / "parquet").glob("*.parquet"))
    assert len(paths) >= 20
    for path in paths:
        assert_reads_as_pyarrow_does(path)


@pytest.mark.parametrize("int96", [False, True])
def test_each_of_arrows_layouts(tmp_path, int96):
    moment = datetime.datetime(1969, 12, 31, 23, 59, 59, 999000)
    columns = [
        (pa.int8(), -128),
        (pa.uint8(), 255),
        (pa.uint32(), 2**32 - 1),
        (pa.uint64(), 2**64 - 1),
        (pa.float32(), 0.1),
        (pa.decimal32(5, 2), decimal.Decimal("-1.50")),
        (pa.decimal128(38, 10), decimal.Decimal("-" + "9" * 28 + ".0000000001")),
        (pa.decimal256(20, 0), decimal.Decimal(-5)),
        (pa.large_string(), "é"),
        (pa.string_view(), "longer than twelve bytes"),
        (pa.binary(2), b"\0\xff"),
        (pa.dictionary(pa.int8(), pa.string()), "coded"),
        (pa.date32(), datetime.date(1, 1, 1)),
        (pa.time64("us"), datetime.time(1, 2, 3)),
        (pa.timestamp("ms"), moment),
        (pa.timestamp("ns", "UTC"), moment.replace(tzinfo=UTC)),
        (pa.large_list(pa.int16()), [1, None]),
        (pa.map_(pa.string(), pa.struct({"a": pa.list_(pa.bool_())})), [("k", {"a": [True]})]),
        (pa.null(), None),
    ]
    arrays = {f"c{i}": pa.array([v, None, v] * 3000, kind) for i, (kind, v) in enumerate(columns)}
    arrays["pair"] = pa.array([[i, -i] for i in range(9000)], pa.list_(pa.int32(), 2))
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table(arrays), path, use_deprecated_int96_timestamps=int96)
    assert_reads_as_pyarrow_does(path)


def test_an_older_file_lacks_a_newer_column(tmp_path):
    pq.write_table(pa.table({"a": pa.array([1], pa.int32())}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"b": ["x"], "a": [2]}), tmp_path / "2.parquet")
    expected = [{"a": 1, "b": None}, {"a": 2, "b": "x"}]
    assert read("read_parquet", tmp_path) == expected
    assert read("read_parquet", tmp_path, schema="a BIGINT, b STRING") == expected


@pytest.mark.parametrize("names", ["12", "21"])
def test_a_column_of_only_nulls_takes_its_type_from_another_file(tmp_path, names):
    """As pandas writes them: with no value to go by, a column has Arrow's null type."""
    rows = [{"n": None, "items": [], "never": None}, {"n": 7, "items": [1], "never": None}]
    for name, row in zip(names, rows, strict=True):
        pq.write_table(pa.Table.from_pylist([row]), tmp_path / f"{name}.parquet")
    assert sorted(read("read_parquet", tmp_path), key=lambda row: row["items"]) == rows


def test_integers_are_read_as_doubles_when_that_is_exact(tmp_path):
    pq.write_table(pa.table({"x": [2**53]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"x": [0.5]}), tmp_path / "2.parquet")
    assert read("read_parquet", tmp_path, schema="x DOUBLE") == [{"x": 2.0**53}, {"x": 0.5}]
    pq.write_table(pa.table({"x": [2**53 + 1]}), tmp_path / "1.parquet")
    assert_mentions(refusal("read_parquet", tmp_path, schema="x DOUBLE"), "'x'", "does not fit")


def test_long_values_are_decoded_a_few_at_a_time(tmp_path):
    path = tmp_path / "a.parquet"
    texts = pa.DictionaryArray.from_arrays([0] * 4000, ["x" * 100_000])
    pq.write_table(pa.table({"n": range(4000), "s": texts}), path, store_schema=False)
    options = [f"path={path}", "filter=length(s) + n = 103999", "columns=n", "--format=jsonl"]
    # A process's peak starts at its parent's size, so a small one starts it.
    measure = (
        "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, support.binary(), "preview", "read_parquet", *options]
    row, peak_kib = subprocess.check_output(command, text=True).splitlines()
    assert json.loads(row) == {"n": 3999}
    assert int(peak_kib) < 300 << 10


@pytest.mark.portable
def test_row_groups_are_read_once_however_the_file_is_cut(runner, service, tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"n": range(1000)}), path, row_group_size=30)
    outcome = runner.run(
        lambda p: (
            p
            | "read" >> service.transform("read_parquet", path=path, bundle_size_bytes=400)
            | "write"
            >> service.transform("write_parquet", path=tmp_path / "out/part", num_shards=3)
        )
    )
    assert len(outcome.rows) == 3
    assert sorted(pq.read_table(tmp_path / "out")["n"].to_pylist()) == list(range(1000))


@pytest.fixture(scope="module")
def sorted_file(tmp_path_factory):
    """Ten row groups of ten rows."""
    numbers = range(100)
    table = pa.table({
        "n": numbers,
        "small": pa.array([n if n >= 10 else None for n in numbers], pa.int8()),
        "big": pa.array([n << 57 for n in numbers], pa.uint64()),
        "s": [f"é{n:02}" for n in numbers],
        "x": [float("nan") if n == 5 else float(n) for n in numbers],
        "d": [decimal.Decimal(n - 50).scaleb(-2) for n in numbers],
        "t": pa.array(numbers, pa.timestamp("ms")),
        "late": [n >= 90 for n in numbers],
    })  # fmt: skip
    path = tmp_path_factory.mktemp("sorted") / "a.parquet"
    pq.write_table(table, path, row_group_size=10)
    return path


def test_a_filter_skips_row_groups_and_stays_exact(runner, service, sorted_file):
    groups_read = {
        "n = 42": 1,
        "n BETWEEN 19 AND 20 OR n IN (95, 1000)": 3,
        "NOT (n < 90)": 1,
        "small IS NULL": 1,
        "small <> 3": 9,
        "small > 1000": 0,
        f"big >= {90 << 57}": 1,
        "s > 'é89'": 1,
        "x < 10": 1,
        "x > 98": 10,
        "d <= -0.41": 1,
        "t < TIMESTAMP '1970-01-01 00:00:00.010'": 1,
        "late": 1,
        "n % 50 = 0": 10,
    }
    connection = duckdb.connect()
    connection.register("t", pq.read_table(sorted_file))
    connection.execute("CREATE TABLE copied AS FROM t; PRAGMA disable_optimizer")
    for condition, groups in groups_read.items():
        options = {"path": sorted_file, "filter": condition, "columns": ["N"]}
        outcome = runner.run(lambda p, o=options: p | service.transform("read_parquet", **o))
        expected = connection.execute(f"SELECT n FROM copied WHERE {condition}").fetchall()
        support.assert_same_rows(outcome.rows, expected)
        assert outcome.counter("rows_read") == 10 * groups, condition


def test_a_filter_skips_partition_folders(runner, service, tmp_path):
    pq.write_to_dataset(pa.table({"k": [1, 2, 2], "v": [7, 8, 9]}), tmp_path, ["k"])
    outcome = runner.run(
        lambda p: p | service.transform("read_parquet", path=tmp_path, filter="k = 1")
    )
    assert (outcome.rows, outcome.counter("rows_read")) == ([(7, 1)], 1)


def test_a_value_outside_the_schema_is_named_or_set_aside(runner, service, tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"n": [1, 300, None, 4]}), path)
    schema = "n TINYINT NOT NULL"
    assert_mentions(refusal("read_parquet", path, schema=schema), "a.parquet", "row 2", "'n'")
    assert_mentions(refusal("read_parquet", path, schema="n DATE"), "a.parquet", "column 'n'")
    options = {"path": path, "schema": schema, "error_handling": "bad"}
    outcome = runner.run(lambda p: p | service.transform("read_parquet", **options))
    assert outcome.rows["output"] == [(1,), (4,)]
    assert [message[:5] for message, *_ in outcome.rows["bad"]] == ["row 2", "row 3"]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_decimal_is_refused_if_it_is_longer_than_the_schema_says(tmp_path, sign):
    path = tmp_path / "a.parquet"
    prices = [decimal.Decimal("99.99") * sign, None, decimal.Decimal("100.00") * sign]
    pq.write_table(pa.table({"price": pa.array(prices, pa.decimal128(9, 2))}), path)
    rows = read("read_parquet", path, schema="price DECIMAL(5,2)")
    assert rows == [{"price": price and float(price)} for price in prices]
    assert_mentions(
        refusal("read_parquet", path, schema="price DECIMAL(4,2)"), "'price'", "does not fit"
    )


def test_a_damaged_file_fails_by_name_or_reads_whole(tmp_path):
    path = tmp_path / "a.parquet"
    rows = [{"n": n, "s": [str(n)]} for n in range(200)]
    pq.write_table(pa.Table.from_pylist(rows), path, write_page_checksum=True)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert_mentions(refusal("read_parquet", path), "a.parquet")
    pages_end = len(whole) - pq.read_metadata(pa.BufferReader(whole)).serialized_size - 8
    for at in random.Random(1).sample(range(4, pages_end), 12):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        options = [f"path={path}", "--limit=0", "--format=jsonl"]
        done = support.cli("preview", "read_parquet", *options, status=None)
        found = [json.loads(line) for line in done.stdout.splitlines()]
        assert found == rows or (done.returncode == 1 and "a.parquet" in done.stderr)


@pytest.mark.parametrize("compression", ["snappy", "zstd", "lz4", "none"])
def test_others_read_what_is_written(runner, service, tmp_path, compression):
    full = {
        "b": True, "t": -128, "n": -(2**63), "f": 0.5, "s": "é", "raw": b"\0",
        "d": decimal.Decimal("-" + "9" * 28 + ".0000000001"), "day": datetime.date(1, 1, 1),
        "moment": datetime.datetime(1969, 12, 31, 23, 59, 59, 999999, UTC),
        "nested": {"items": [[1, None], None, []], "by_name": [("a", "x"), ("b", None)]},
    }  # fmt: skip
    nested = {"items": pa.list_(pa.list_(pa.int32())), "by_name": pa.map_(pa.string(), pa.string())}
    kinds = {"t": pa.int8(), "f": pa.float32(), "nested": pa.struct(nested)}
    columns = {k: pa.array([v, None, v] * 9000, kinds.get(k)) for k, v in full.items()}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    options = {"path": tmp_path / "out/part", "compression": compression}
    outcome = runner.run(
        lambda p: (
            p
            | "read" >> service.transform("read_parquet", path=tmp_path / "in.parquet")
            | "write" >> service.transform("write_parquet", **options)
        )
    )
    [(path, rows, _)] = outcome.rows
    assert pq.read_table(path).to_pylist() == pa.table(columns).to_pylist()
    codec = pq.read_metadata(path).row_group(0).column(0).compression
    assert codec.startswith({"none": "UNCOMPRESSED"}.get(compression, compression.upper()))
    query = "SELECT count(*), max(d), max(nested.by_name['a']) FROM read_parquet(?)"
    assert support.duckdb_rows(query, path) == [(rows, full["d"], "x")]


def test_an_empty_output_still_has_its_schema(runner, service, tmp_path):
    options = {"path": tmp_path / "part", "num_shards": 1}
    [(path, *_)] = runner.run(
        lambda p: (
            support.typed_rows(p, {"n": int}, []) | service.transform("write_parquet", **options)
        )
    ).rows
    assert pq.read_table(path).equals(pa.schema([pa.field("n", "int64", False)]).empty_table())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--input=n INT", "compression=bzip2"], "snappy, zstd"),
        (["--input=price DECIMAL"], "precision for the decimal 'price'"),
    ],
)
def test_what_cannot_be_written_is_refused_at_expansion(tmp_path, arguments, message):
    done = support.cli("expand", "write_parquet", f"path={tmp_path}/a", *arguments, status=1)
    assert message in done.stderr
