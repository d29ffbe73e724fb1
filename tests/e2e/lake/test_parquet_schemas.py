"""Parquet files of one data set that differ, and the format's rarer types."""

import datetime
import decimal
import json
import struct

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
import tiebeam
from e2e.files.helpers import assert_mentions, read, refusal
from e2e.lake.delta_helpers import column, commit, metadata, preview, protocol

D = decimal.Decimal
SPARK = "org.apache.spark."


def save(folder, *columns, marks=None, **options):
    """A file for each array, as the column `v` beside the file's number."""
    folder.mkdir(exist_ok=True)
    for n, values in enumerate(columns):
        table = pa.table({"n": [n] * len(values), "v": values}, metadata=marks)
        pq.write_table(table, folder / f"{n:03}.parquet", **options)
    return folder


def values(path, *settings):
    """The column `v`, with exact numbers."""
    arguments = [f"path={path}", *settings, "--limit=0", "--format=jsonl"]
    lines = support.cli("preview", "read_parquet", *arguments).stdout.splitlines()
    return [json.loads(line, parse_float=D)["v"] for line in lines]


def as_table(folder, type_name):
    adds = [
        {"add": {"path": file.name, "partitionValues": {}, "size": file.stat().st_size}}
        for file in sorted(folder.glob("*.parquet"))
    ]
    commit(folder, 0, protocol(), metadata([column("v", type_name)]), *adds)
    return folder


def patch(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([1], [2.5], [1, D("2.5")]),
        (pa.array([1], pa.int8()), pa.array([0.5], pa.float16()), [1, D("0.5")]),
        ([D("1.5")], [D("120.25")], [D("1.5"), D("120.25")]),
        ([2**62], [D("0.25")], [2**62, D("0.25")]),
        ([D("0.1")], [0.5], [D("0.1"), D("0.5")]),
        ([-1], pa.array([2**64 - 1], pa.uint64()), [-1, 2**64 - 1]),
        ([D(10**37)], [D("1e-30")], [10**37, D("1e-30")]),
        ([b"raw"], ["text"], ["raw", "text"]),
        (
            [datetime.date(2031, 1, 2)],
            [datetime.datetime(2031, 1, 2, 3)],
            ["2031-01-02 00:00:00", "2031-01-02 03:00:00"],
        ),
        (pa.array([None], pa.float64()), ["x"], [None, "x"]),
        (pa.array([None], pa.string()), [{"a": 1}], [None, {"a": 1}]),
        (pa.array([None], pa.struct({"a": pa.int8()})), [True], [None, True]),
        (pa.array([], pa.string()), [7], [7]),
        (pa.array([[]], pa.list_(pa.float64())), [["x"]], [[], ["x"]]),
        (
            pa.array([{"a": None, "b": 1}], pa.struct({"a": pa.int32(), "b": pa.int32()})),
            [{"a": "x"}],
            [{"a": None, "b": 1}, {"a": "x", "b": None}],
        ),
    ],
)
def test_types_that_differ_are_widened_in_either_order(tmp_path, first, second, expected):
    assert values(save(tmp_path / "a", first, second)) == expected
    assert values(save(tmp_path / "b", second, first)) == expected[::-1]


def test_merged_decimals_keep_a_precision_and_long_integers_are_never_rounded(tmp_path):
    path = save(tmp_path / "a", [D("1.255")], [D("120.5")])
    assert "DECIMAL(6,3)" in support.cli("preview", "read_parquet", f"path={path}").stdout
    path = save(tmp_path / "b", [2**53 + 1], [0.5])
    assert_mentions(refusal("read_parquet", path), "column 'v'", 2**53 + 1)
    assert values(path, "schema=v DECIMAL(20,1)") == [2**53 + 1, D("0.5")]
    assert_mentions(refusal("read_parquet", path, schema="v BIGINT"), "0.5 does not fit")
    assert values(save(tmp_path / "c", [1], [3.0, None]), "schema=v BIGINT") == [1, 3, None]


def test_a_conflict_names_both_files_and_blocks_only_its_column(tmp_path):
    save(tmp_path, [9, 10], ["x"])
    assert_mentions(refusal("read_parquet", tmp_path), "column 'v'", "000.parquet", "001.parquet")
    assert_mentions(refusal("read_parquet", tmp_path, columns="n", filter="v = 'x'"), "column 'v'")
    options = {"columns": "n", "filter": "n = 1", "error_handling": "bad"}
    assert read("read_parquet", tmp_path, **options) == [{"n": 1}]
    assert values(tmp_path, "schema=v STRING") == ["9", "10", "x"]
    assert values(tmp_path, "schema=v STRING", "filter=v = '10'") == ["10"]
    # A whole file of another type is no bad row to set aside.
    message = refusal("read_parquet", tmp_path, schema="v BIGINT", error_handling="bad")
    assert_mentions(message, "001.parquet", "cannot be read as a BIGINT")


def test_a_field_that_few_of_many_files_have_is_found(tmp_path):
    save(tmp_path, *([{"a": n} | ({"b": 1} if n == 57 else {})] for n in range(100)))
    expected = [{"a": n, "b": 1 if n == 57 else None} for n in range(100)]
    assert values(tmp_path, "columns=v") == expected


@pytest.mark.parametrize("columns", [None, "v"])
def test_a_field_outside_the_sample_is_not_dropped_unseen(runner, tmp_path, columns):
    save(tmp_path, [{"a": 1}])

    def build(pipeline, **options):
        rows = pipeline | tiebeam.ReadParquet(tmp_path, columns=columns, **options)
        save(tmp_path, [{"a": 1, "late": 2}])
        return rows

    with pytest.raises(Exception, match="field 'late'"):
        runner.run(build)
    save(tmp_path, [{"a": 1}])
    assert len(runner.run(lambda p: build(p, ignore_extra_columns=True)).rows) == 1


def test_times_read_the_same_in_every_unit(tmp_path):
    ticks = {"s": 90, "ms": 90_000, "us": 90_000_000, "ns": 90_000_000_000}
    lengths = [pa.array([n], pa.duration(unit)) for unit, n in ticks.items()]
    path = save(tmp_path / "d", *lengths, pa.array([-1], pa.duration("ns")))
    assert values(path) == [90] * 4 + [D("-1e-9")]
    assert values(path, "filter=v = 90", "schema=v DOUBLE") == [90] * 4
    assert_mentions(refusal("read_parquet", path, schema="v BIGINT"), "duration", "its unit")
    assert values(path / "003.parquet", "schema=v BIGINT") == [ticks["ns"]]
    assert_mentions(refusal("read_parquet", save(tmp_path / "e", lengths[0], [90])), "a duration")

    times = [pa.array([n], (pa.time32 if n < 10**6 else pa.time64)(u)) for u, n in ticks.items()]
    path = save(tmp_path / "t", *times, pa.array([1], pa.time64("ns")))
    assert values(path) == ["00:01:30"] * 4 + ["00:00:00.000000001"]

    moments = [pa.array([-n], pa.timestamp(unit)) for unit, n in ticks.items()]
    path = save(tmp_path / "m", *moments)
    assert values(path, "filter=minute(v) = 58") == ["1969-12-31 23:58:30"] * 4


@pytest.mark.parametrize("int96", [False, True])
def test_nanoseconds_are_kept_as_text_or_refused(tmp_path, int96):
    nanos = pa.array([-(10**9), -1, 10**9], pa.timestamp("ns"))
    coarse = pa.array([1500], pa.timestamp("ms"))
    save(tmp_path, nanos, coarse, use_deprecated_int96_timestamps=int96)
    assert values(tmp_path) == [
        "1969-12-31 23:59:59",
        "1969-12-31 23:59:59.999999999",
        "1970-01-01 00:00:01",
        "1970-01-01 00:00:01.5",
    ]
    assert values(tmp_path / "000.parquet", "schema=v BIGINT") == [-(10**9), -1, 10**9]
    message = refusal("read_parquet", tmp_path, schema="v TIMESTAMP")
    assert_mentions(message, "row 2", "59.999999999 has nanoseconds", "STRING")
    assert values(tmp_path, "truncate_timestamps=true")[1] == "1969-12-31 23:59:59.999999"
    rows = preview("read_delta", as_table(tmp_path, "timestamp"))
    assert {"v": "1969-12-31 23:59:59.999999"} in rows


def test_a_date_reads_as_midnight_does_beside_nanoseconds(tmp_path):
    save(tmp_path, pa.array([0], pa.date32()), pa.array([0, 1], pa.timestamp("ns")))
    assert values(tmp_path)[:2] == ["1970-01-01 00:00:00"] * 2
    assert values(tmp_path, "schema=v STRING")[0] == "1970-01-01"


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("total BIGINT", "none of the fields"),
        ("n BIGINT, v STRUCT<amuont BIGINT>", "no field 'amuont', but has 'amount'"),
    ],
)
def test_a_mistake_in_the_schema_does_not_read_as_nulls(tmp_path, schema, cause):
    save(tmp_path, [{"amount": 1}])
    assert_mentions(refusal("read_parquet", tmp_path, schema=schema), cause)
    assert len(read("read_parquet", tmp_path, schema=schema, allow_missing_columns=True)) == 1
    assert read("read_parquet", tmp_path, schema="n INT, later INT") == [{"n": 0, "later": None}]


def test_integers_are_timestamps_when_their_unit_is_given(tmp_path):
    save(tmp_path, [1500], pa.array([2**31], pa.uint32()), pa.array([1], pa.timestamp("us")))
    assert values(tmp_path, "schema=v TIMESTAMP", "timestamp_unit=seconds") == [
        "1970-01-01 00:25:00",
        "2038-01-19 03:14:08",
        "1970-01-01 00:00:00.000001",
    ]


@pytest.mark.parametrize("dictionary", [False, True])
def test_int96_in_far_years(tmp_path, dictionary):
    moments = [datetime.datetime(1, 1, 1), None, datetime.datetime(9999, 12, 31, 23, 59, 59, 5)]
    expected = ["0001-01-01 00:00:00", None, "9999-12-31 23:59:59.000005"]
    options = {"use_deprecated_int96_timestamps": True, "use_dictionary": dictionary}
    assert values(save(tmp_path / "a", moments, **options)) == expected
    assert values(tmp_path / "a", "filter=v > '3000-01-01'") == expected[2:]
    assert values(save(tmp_path / "b", [moments], **options)) == [expected]


def test_an_int96_that_wrapped_in_spark(tmp_path):
    options = {"use_dictionary": False, "compression": "none"}
    save(
        tmp_path, pa.array([0], pa.timestamp("us")), use_deprecated_int96_timestamps=True, **options
    )
    micros, day = 9_089_380_393_200_000_000, 86_400_000_000
    wrapped = 2**64 - (micros + 2_440_588 * day)
    stored = struct.pack("<qi", -(wrapped % day) * 1000, -(wrapped // day))
    patch(tmp_path / "000.parquet", struct.pack("<qi", 0, 2_440_588), stored)
    assert values(tmp_path) == values(
        save(tmp_path / "_us", pa.array([micros], pa.timestamp("us")))
    )


# As Spark's own table of the two calendars has them.
HYBRID_DAYS = {
    -719164: "0001-01-01",
    -682947: "0100-02-28",
    -682945: "0100-03-01",
    -682946: "0100-03-01",
    -141704: "1582-01-01",
    -141428: "1582-10-04",
    -141427: "1582-10-15",
    0: "1970-01-01",
}


@pytest.mark.parametrize(
    "marks", [{"version": "2.4.8"}, {"version": "3.5.1", "legacyDateTime": "", "timeZone": "UTC"}]
)
def test_sparks_legacy_calendar(tmp_path, marks):
    marks = {SPARK + key: value for key, value in marks.items()}
    path = save(tmp_path / "d", pa.array(HYBRID_DAYS, pa.date32()), marks=marks, row_group_size=1)
    dates = list(HYBRID_DAYS.values())
    assert values(path) == dates
    assert values(path, "filter=v = DATE '1582-10-04'") == ["1582-10-04"]
    assert [row["v"] for row in preview("read_delta", as_table(path, "date"))] == dates

    noons = [[(24 * day + 12) * 3600_000] for day in HYBRID_DAYS]
    nested = pa.array(noons, pa.list_(pa.timestamp("ms", "UTC")))
    assert values(save(tmp_path / "t", nested, marks=marks)) == [[f"{d} 12:00:00"] for d in dates]


@pytest.mark.parametrize(
    ("marks", "kind", "day"),
    [
        ({"version": "3.0.1"}, "int96", "04"),
        ({"version": "3.0.1"}, "UTC", "14"),
        ({"version": "3.5.1", "legacyINT96": ""}, "int96", "04"),
        ({"version": "3.5.1", "legacyDateTime": ""}, "int96", "14"),
        ({"version": "3.5.1", "legacyDateTime": ""}, None, "14"),
        ({"version": "10.0.0"}, "UTC", "14"),
        ({"version": "3.5.1", "legacyDateTime": "", "timeZone": "Asia/Tokyo"}, "UTC", None),
    ],
)
def test_which_timestamps_spark_rebased(tmp_path, marks, kind, day):
    moment = pa.array([-141428 * 86400_000], pa.timestamp("ms", kind and "UTC"))
    marks = {SPARK + key: value for key, value in marks.items()}
    save(tmp_path, moment, marks=marks, use_deprecated_int96_timestamps=kind == "int96")
    if day:
        assert values(tmp_path) == [f"1582-10-{day} 00:00:00"]
    else:
        assert_mentions(refusal("read_parquet", tmp_path), "column 'v'", "legacy calendar")


@pytest.mark.parametrize(("is_proleptic", "day"), [("false", "04"), ("true", "14")])
def test_hives_legacy_dates(tmp_path, is_proleptic, day):
    save(tmp_path, pa.array([-141428], pa.date32()), marks={"writer.date.proleptic": is_proleptic})
    assert values(tmp_path, f"filter=v = DATE '1582-10-{day}'") == [f"1582-10-{day}"]


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.int32(), 2), pa.list_view(pa.int32()), pa.large_list_view(pa.int32())]
)
def test_each_of_arrows_lists_may_be_null(tmp_path, kind):
    lists = [[1, 2], None, [3, None]]
    assert values(save(tmp_path, pa.array(lists, kind))) == lists
    nested = [[{"pair": lists[0]}, {"pair": None}]]
    assert values(save(tmp_path, pa.array(nested, pa.list_(pa.struct({"pair": kind}))))) == nested


def test_a_dictionary_of_durations_keeps_its_unit(tmp_path):
    save(tmp_path, pa.array([1500], pa.duration("ms")).dictionary_encode())
    assert values(tmp_path) == [D("1.5")]


def test_half_floats(tmp_path):
    numbers = [1.5, -65504.0, 2.0**-24, float("inf"), None]
    save(tmp_path, pa.array(numbers).cast(pa.float16()))
    rows = read("read_parquet", tmp_path, schema="v DOUBLE")
    assert [row["v"] and float(row["v"]) for row in rows] == numbers
    assert values(tmp_path, "filter=v < -1") == [-65504]


def test_decimals_of_76_digits(tmp_path):
    kind = pa.decimal256(76, 38)
    small = [D("12.5"), D(0), D(-100), D("-1e-38"), D(10**37)]
    assert values(save(tmp_path / "a", pa.array(small, kind))) == small
    assert values(tmp_path / "a", "filter=v = 12.5") == small[:1]
    long = "-" + "9" * 38 + "." + "1" * 38
    path = save(tmp_path / "b", pa.array([D(long)], kind))
    assert_mentions(refusal("read_parquet", path), long, "STRING")
    assert values(path, "schema=v STRING") == [long]
    assert values(path, "schema=v DOUBLE") == [D("-1e38")]


def test_intervals_uuids_and_enums(tmp_path):
    uuid = "123e4567-e89b-12d3-a456-426614174000"
    row = f"INTERVAL '14 months 2 days 3.5 seconds' AS v, UUID '{uuid}' AS u"
    duckdb.sql(f"COPY (SELECT {row}) TO '{tmp_path}/a.parquet'")
    assert values(tmp_path) == ["P14M2DT3.5S"]
    assert read("read_parquet", tmp_path, schema="u STRING") == [{"u": uuid}]
    path = save(tmp_path / "e", ["RED"], store_schema=False)
    patch(path / "000.parquet", b"\x01v\x25\x00\x4c\x1c", b"\x01v\x25\x08\x4c\x4c")
    assert str(pq.read_metadata(path / "000.parquet").schema[1].logical_type) == "Enum"
    assert values(path) == ["RED"]


def test_a_map_whose_keys_are_marked_optional(tmp_path):
    """As Hive and Athena write it. A list of pairs has the same levels."""
    pair = pa.struct({"key": pa.string(), "value": pa.int32()})
    entries = pa.list_(pa.field("element", pair, nullable=False))
    maps = pa.array([[("a", 1), ("b", None)], None, [], [(None, 2)]], entries)
    file = save(tmp_path, maps, store_schema=False) / "000.parquet"
    content = file.read_bytes()
    size = struct.unpack("<I", content[-8:-4])[0]
    footer = content[-8 - size : -8]
    for old, new in [
        (b"\x19\x7c\x35\x00", b"\x19\x6c\x35\x00"),  # One element fewer in the schema.
        (b"\x01v\x15\x02\x15\x06\x4c\x3c", b"\x01v\x15\x02\x15\x02\x4c\x2c"),  # LIST to MAP.
        (b"list\x15\x02\x00\x35\x00\x18\x07element\x15\x04", b"list\x15\x04"),
    ]:
        assert footer.count(old) == 1
        footer = footer.replace(old, new)
    file.write_bytes(content[: -8 - size] + footer + struct.pack("<I", len(footer)) + b"PAR1")
    assert values(file, "error_handling=bad") == [{"a": 1, "b": None}, None, {}]
    assert_mentions(refusal("read_parquet", file), "row 4", "null")


def test_a_map_whose_keys_were_marked_optional_afterwards(tmp_path):
    maps = pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int32()))
    patch(save(tmp_path, maps) / "000.parquet", b"\x25\x00\x18\x03key", b"\x25\x02\x18\x03key")
    assert values(tmp_path) == [{"a": 1}, None]


def test_a_column_that_arrow_refuses_blocks_only_itself(tmp_path):
    file = save(tmp_path, [{"a": 1, "b": 2}], store_schema=False) / "000.parquet"
    content = file.read_bytes()
    # A LIST with two children is no list.
    content = content.replace(b"\x01v\x15\x04\x00", b"\x01v\x15\x04\x15\x06\x00")
    size = struct.unpack("<I", content[-8:-4])[0] + 2
    file.write_bytes(content[:-8] + struct.pack("<I", size) + b"PAR1")
    with pytest.raises(pa.ArrowInvalid, match="single child"):
        pq.read_table(file, columns=["n"])
    assert_mentions(refusal("read_parquet", file), "column 'v'", "cannot hold", "`columns`")
    assert read("read_parquet", file, columns="n") == [{"n": 0}]
    assert read("read_parquet", file, schema="n INT") == [{"n": 0}]
