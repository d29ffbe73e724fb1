"""Batches of columns between Parquet, Delta and plugins, and conversions to and from rows."""

import datetime
import decimal
import json
import random

import apache_beam as beam
import deltalake
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
import tiebeam
from e2e.lake import delta_helpers as delta

COUNT = 9000  # More than one of the reader's batches.
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def flat_table():
    draw = random.Random(2)

    def column(kind, make):
        return pa.array([None if draw.random() < 0.2 else make() for _ in range(COUNT)], kind)

    def whole(bits):
        return lambda: draw.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1))

    return pa.table(
        {
            "id": range(COUNT),
            "flag": column(pa.bool_(), lambda: draw.random() < 0.5),
            "tiny": column(pa.int8(), whole(8)),
            "small": column(pa.int16(), whole(16)),
            "medium": column(pa.int32(), whole(32)),
            "single": column(pa.float32(), lambda: draw.uniform(-9, 9)),
            "real": column(pa.float64(), lambda: draw.uniform(-9, 9)),
            "money": column(pa.decimal128(12, 2), lambda: decimal.Decimal(whole(32)()) / 100),
            "text": column(pa.string(), lambda: "é" * draw.randrange(50) + str(draw.random())),
            "word": column(pa.string(), lambda: draw.choice(["a", "", "ß", "word"])),
            "blob": column(pa.binary(), lambda: draw.randbytes(draw.randrange(4))),
            "day": column(pa.date32(), lambda: draw.randrange(20000)),
            "time": column(pa.timestamp("us", "UTC"), whole(50)),
            "never": pa.nulls(COUNT, pa.int64()),
        }
    )


@pytest.fixture(scope="module")
def table():
    return flat_table()


def copy(runner, call, read, write, between="probe", **options):
    """Gives how many rows passed between the two as columns."""
    outcome = runner.run(lambda p: p | read | "Between" >> call(between, **options) | write)
    return outcome.counter("as_columns", "tables")


def by_id(table):
    return table.sort_by("id").to_pylist()


def table_by_id(path):
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
    return pa.table(query.execute("SELECT * FROM t ORDER BY id").read_all()).to_pylist()


def test_parquet_is_copied_as_columns(runner, call, table, tmp_path):
    pq.write_table(table, tmp_path / "a.parquet")
    read = call("read_parquet", path=str(tmp_path / "a.parquet"))
    assert copy(runner, call, read, call("write_parquet", path=f"{tmp_path}/out/")) == COUNT
    assert by_id(pq.read_table(tmp_path / "out")) == by_id(table)


def test_columns_are_converted_and_supplied_as_rows_are(runner, call, tmp_path):
    file = tmp_path / "in/k=7/a.parquet"
    file.parent.mkdir(parents=True)
    stored = {
        "narrow": pa.array([1, None], pa.int16()),
        "single": pa.array([0.5, None], pa.float32()),
        "money": pa.array([decimal.Decimal("1.5"), None], pa.decimal128(4, 1)),
        "time": pa.array([1500, None], pa.timestamp("ms", "UTC")),
        "large": pa.array(["é", None], pa.large_string()),
    }
    pq.write_table(pa.table(stored), file)
    schema = (
        "narrow BIGINT, single DOUBLE, money DECIMAL(9,3), time TIMESTAMP, large STRING, "
        "absent INT, k INT"
    )
    read = call("read_parquet", path=str(tmp_path / "in"), schema=schema, file_name_column="file")
    assert copy(runner, call, read, call("write_parquet", path=f"{tmp_path}/out/")) == 2
    time = EPOCH + datetime.timedelta(seconds=1.5)
    assert delta.tuples(pq.read_table(tmp_path / "out")) == [
        (1, 0.5, decimal.Decimal("1.5"), time, "é", None, 7, str(file)),
        (*[None] * 6, 7, str(file)),
    ]


@pytest.mark.parametrize(
    ("values", "schema"),
    [
        (pa.array([b"a", b"\xc3", b"\xa9", b"b"]), "STRING"),
        (pa.array([1, 1000, -1000, 2]).cast(pa.decimal128(19, 0)), "DECIMAL(3,0)"),
        (pa.array([1, None, None, 2]), "BIGINT NOT NULL"),
    ],
)
def test_a_bad_value_is_set_aside_and_never_copied(runner, call, tmp_path, values, schema):
    pq.write_table(pa.table({"v": values}), tmp_path / "a.parquet")
    options = {"schema": f"v {schema}", "error_handling": {"output": "bad"}}

    def build(p):
        read = p | call("read_parquet", path=str(tmp_path / "a.parquet"), **options)
        read["output"] | call("write_parquet", path=f"{tmp_path}/out/")
        return read["bad"]

    assert len(runner.run(build).rows) == 2
    assert pq.read_table(tmp_path / "out").num_rows == 2


def test_long_text_in_a_dictionary_is_not_spelt_out_for_a_whole_batch(runner, call, tmp_path):
    codes = pa.array([0] * 4000 + [None] * 20_000, pa.int32())
    text = pa.DictionaryArray.from_arrays(codes, ["x" * 10_000])
    pq.write_table(pa.table({"text": text}), tmp_path / "a.parquet")
    read = call("read_parquet", path=str(tmp_path / "a.parquet"))
    as_columns = copy(runner, call, read, call("write_parquet", path=f"{tmp_path}/out/"))
    assert 0 < as_columns <= 20_000
    copied = pq.read_table(tmp_path / "out", read_dictionary=["text"])["text"]
    assert (len(copied), copied.null_count) == (24_000, 20_000)
    assert copied[3999].as_py() == "x" * 10_000


def test_columns_and_rows_meet_in_a_union(runner, call, table, tmp_path):
    narrow = pa.table({"word": ["w"], "id": pa.array([COUNT], pa.int32())})
    pq.write_table(table, tmp_path / "a.parquet")
    pq.write_table(narrow, tmp_path / "b.parquet")

    def build(p):
        reads = [p | n >> call("read_parquet", path=f"{tmp_path}/{n}.parquet") for n in "ab"]
        rows = reads | call("union")
        rows | call("write_parquet", path=f"{tmp_path}/parquet/")
        rows | call("write_delta", path=str(tmp_path / "delta"))

    runner.run(build)
    both = by_id(pa.concat_tables([table, narrow], promote_options="permissive"))
    assert by_id(pq.read_table(tmp_path / "parquet")) == both
    assert table_by_id(tmp_path / "delta") == both


def statistics(path):
    adds = delta.actions(path, delta.latest(path), "add")
    return sorted((json.dumps(add["partitionValues"]), add["stats"]) for add in adds)


def test_delta_has_the_same_statistics_from_columns_as_from_rows(runner, call, table, tmp_path):
    pq.write_table(table, tmp_path / "a.parquet")
    odd = pa.table({"id": [1, 2, 3], "real": [float("nan"), 1.0, None]})
    pq.write_table(odd, tmp_path / "b.parquet")
    for name, count in (("a", COUNT), ("b", 3)):
        columns, rows = tmp_path / f"{name}-columns", tmp_path / f"{name}-rows"
        path = str(tmp_path / f"{name}.parquet")
        write = call("write_delta", path=str(columns))
        assert copy(runner, call, call("read_parquet", path=path), write) == count
        write = call("write_delta", path=str(rows))
        copy(runner, call, call("read_parquet", path=path), write, "filter", keep="id >= 0")
        assert statistics(columns) == statistics(rows)
    assert table_by_id(tmp_path / "a-columns") == by_id(table)


def test_a_partitioned_table_is_copied_as_columns_and_compacted(runner, call, table, tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    for half in (table.slice(0, 4000), table.slice(4000)):
        deltalake.write_deltalake(source, half, partition_by=["flag"], mode="append")
    write = call("write_delta", path=str(target), partition_by=["flag"])
    assert copy(runner, call, call("read_delta", path=str(source)), write) == COUNT
    assert delta.maintain("delta_compact", source)[0]["files_added"] == 3
    for path in (source, target):
        assert table_by_id(path) == by_id(table)


def test_delta_takes_rows_for_mixed_partitions_and_other_types(runner, call, tmp_path):
    rows = pa.table({"k": [n % 3 for n in range(COUNT)], "id": pa.array(range(COUNT), pa.int32())})
    pq.write_table(rows, tmp_path / "a.parquet")
    wide = pa.schema({"id": pa.int64(), "k": pa.int64()})
    deltalake.DeltaTable.create(tmp_path / "wide", wide)
    for name, options in (("wide", {}), ("parts", {"partition_by": ["k"]})):
        read = call("read_parquet", path=str(tmp_path / "a.parquet"))
        write = call("write_delta", path=str(tmp_path / name), **options)
        assert copy(runner, call, read, write) < COUNT
        assert table_by_id(tmp_path / name) == by_id(rows)


def test_delta_reorders_columns_and_refuses_a_null_among_them(runner, call, tmp_path):
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False), ("other", pa.int64())])
    deltalake.DeltaTable.create(tmp_path / "t", schema)

    def append(ids):
        pq.write_table(pa.table({"other": [7, 8], "id": ids}), tmp_path / "a.parquet")
        read = call("read_parquet", path=str(tmp_path / "a.parquet"))
        return copy(runner, call, read, call("write_delta", path=str(tmp_path / "t")))

    assert append([1, 2]) == 2
    with pytest.raises(Exception, match="in the column 'id': a null is where it is NOT NULL"):
        append([3, None])
    assert delta.their_rows(tmp_path / "t") == [(1, 7), (2, 8)]


def test_deleted_rows_stay_out_of_a_copy(runner, call, tmp_path):
    add = delta.add(tmp_path, range(5), deletionVector=delta.inline_vector([1, 3]))
    delta.commit(tmp_path, 0, delta.protocol(["deletionVectors"]), delta.metadata(), add)
    write = call("write_parquet", path=f"{tmp_path}/out/")
    copy(runner, call, call("read_delta", path=str(tmp_path)), write)
    assert pq.read_table(tmp_path / "out")["id"].to_pylist() == [0, 2, 4]


def test_nested_rows_pass_through_a_step_that_takes_only_columns(runner, call, tmp_path):
    nested = pa.table(
        {
            "id": [1, 2, 3],
            "list": [[["a"], None, []], None, []],
            "map": pa.array([[("k", 1), ("l", None)], [], None], pa.map_(pa.string(), pa.int64())),
            "row": [{"x": 1.5, "y": [True]}, None, {"x": None, "y": None}],
        }
    )
    pq.write_table(nested, tmp_path / "a.parquet")

    def build(p):
        rows = p | call("read_parquet", path=str(tmp_path / "a.parquet"))
        passed = rows | call("probe", takes="columns")
        passed | call("write_parquet", path=f"{tmp_path}/parquet/")
        passed | call("write_delta", path=str(tmp_path / "delta"))
        return {"before": rows, "after": passed}

    rows = runner.run(build).rows
    assert rows["after"] == rows["before"]
    assert by_id(pq.read_table(tmp_path / "parquet")) == by_id(nested)
    assert table_by_id(tmp_path / "delta") == by_id(nested)


def test_a_step_that_takes_rows_gets_them_from_the_reader(runner, call, table, tmp_path):
    pq.write_table(table.select(["id"]), tmp_path / "a.parquet")
    read = call("read_parquet", path=str(tmp_path / "a.parquet"))
    assert copy(runner, call, read, call("write_json", path=f"{tmp_path}/out/")) == 0


def test_each_row_keeps_its_timestamp_through_both_conversions(runner, call):
    def build(p):
        rows = p | call("read_squares", where="n >= 0") | call("probe", takes="columns")
        return rows | beam.Map(lambda row, time=beam.DoFn.TimestampParam: (row.n, time.micros))

    assert sorted(runner.run(build).rows) == [(n, n * 1000) for n in range(1000)]


def test_columns_of_more_windows_than_open_files_are_all_written(runner, call, tmp_path):
    def build(p):
        rows = p | call("read_squares") | beam.WindowInto(beam.window.FixedWindows(0.02))
        rows | call("probe", takes="columns") | call("write_parquet", path=f"{tmp_path}/out/")

    runner.run(build)
    assert sorted(pq.read_table(tmp_path / "out")["n"].to_pylist()) == list(range(1000))


def test_a_plugins_format_is_written_as_columns(runner, call, tmp_path):
    numbers = pa.table({"n": range(250)})
    pq.write_table(numbers, tmp_path / "a.parquet")
    read = call("read_parquet", path=str(tmp_path / "a.parquet"))
    copy(runner, call, read, call("write_files", path=f"{tmp_path}/out/", format="sorted"))
    (file,) = (tmp_path / "out").glob("*.sorted")
    assert file.read_bytes() == numbers["n"].chunk(0).buffers()[1].to_pybytes()


def test_mistakes_with_columns_are_named(runner, call):
    with pytest.raises(Exception, match="column 'n': an array has 100 values, but needs 101"):
        runner.run(lambda p: p | call("read_squares") | call("probe", takes="short_column"))
    rows = support.typed_rows(runner.pipeline(), {"d": decimal.Decimal}, [])
    with pytest.raises(Exception, match="each DECIMAL in them needs a precision"):
        rows | call("probe", takes="columns")


@pytest.mark.parametrize("join_type", ["inner", "left", "right"])
@pytest.mark.parametrize("step", [1, 1000], ids=["dense keys", "sparse keys"])
def test_lookups_of_columns_agree_with_duckdb(runner, tmp_path, join_type, step):
    """Rows with no partner come late, after whole batches have passed as columns."""
    kinds = "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE"
    values = ", ".join(f"nullif(i - 9, 3)::{kind} AS v{n}" for n, kind in enumerate(kinds))
    tables = {
        "facts": f"""SELECT (i % 50 * {step})::INT AS a, 'row ' || nullif(i, 7) AS text,
            CASE WHEN i < 2500 THEN i % 50 * {step} WHEN i % 2 = 0 THEN -1 END AS b
            FROM range(3000) t(i)""",
        "one": f"""SELECT i * {step} AS a, {values}, DATE '2030-01-01' + i::INT AS day
            FROM range(50) t(i)""",
        "two": f"SELECT i * {step} AS b, i AS w FROM range(50) t(i)",
    }
    for name, query in tables.items():
        duckdb.sql(query).write_parquet(str(tmp_path / f"{name}.parquet"))
    fields = ["a", "b", "text", *(f"v{n}" for n in range(len(kinds))), "day", "w"]

    def build(pipeline):
        rows, one, two = (
            pipeline | name >> tiebeam.ReadParquet(tmp_path / f"{name}.parquet") for name in tables
        )
        for table, key in ((one, "a"), (two, "b")):
            sides = (table, rows) if join_type == "right" else (rows, table)
            rows = sides | key >> tiebeam.Join(on=key, type=join_type)
        return rows | tiebeam.Select(fields)

    outcome = runner.run(build)
    join = "INNER" if join_type == "inner" else "LEFT"
    facts, one, two = (f"({query}) {name}" for name, query in tables.items())
    query = f"""SELECT {", ".join(fields)} FROM {facts}
        {join} JOIN {one} USING (a) {join} JOIN {two} USING (b)"""
    support.assert_same_rows(outcome.rows, duckdb.sql(query).fetchall())
    assert outcome.counter("join_broadcasts") == 2


def test_aggregates_of_columns_agree_with_duckdb(runner, call, table, tmp_path):
    pq.write_table(table, tmp_path / "a.parquet")
    huge = 2**63 - 5000
    values = [
        "id + tiny - small * id + medium",
        "3 - (id - (tiny - (small + id * 2)))",
        "real * tiny - real + 0.5",
        "single + real",
        "never + id",
        "-id + 1",
        f"TRY(id + {huge}) - {huge}",
        f"TRY(-{huge} - id) + {huge}",
        f"TRY(id * {2**51}) % 1000",
        "TRY(tiny + tiny)",
        "TRY(small - tiny)",
        "TRY(medium + medium)",
        f"CASE WHEN id < 4000 THEN id + {huge} - {huge} END",
        "year(day) + year(time)",
    ]
    fields = {v: [f"{f}({v}) AS {f}_" for f in ("count", "min", "max", "sum")] for v in values}

    def build(pipeline):
        rows = pipeline | call("read_parquet", path=str(tmp_path / "a.parquet")) | call("probe")
        # One step for each, since an overflow sends the rest of a batch's work row by row.
        return {
            value: rows
            | f"Total {i}" >> call("aggregate", group_by="id % 3 + 1 AS k", fields=fields[value])
            for i, value in enumerate(values)
        }

    outcome = runner.run(build)
    assert outcome.counter("as_columns", "tables") == COUNT
    for value in values:
        chosen = ", ".join(fields[value])
        query = f"SELECT id % 3 + 1, {chosen} FROM '{tmp_path}/a.parquet' GROUP BY 1"
        support.assert_same_rows(outcome.rows[value], support.duckdb_rows(query), 9)


@pytest.mark.parametrize("value", ["id + 9223372036854770000", "real * 1e308"])
def test_an_overflow_in_columns_fails_the_aggregate(runner, table, tmp_path, value):
    pq.write_table(table, tmp_path / "a.parquet")
    read = tiebeam.ReadParquet(tmp_path / "a.parquet")
    with pytest.raises(RuntimeError, match=r"overflow: \S+ [+*] "):
        runner.run(lambda p: p | read | tiebeam.Aggregate(fields=f"max({value}) AS a"))
