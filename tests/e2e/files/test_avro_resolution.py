"""Avro files whose schemas differ, and the format's rarer types."""

import datetime
import decimal
import io
import json
import struct

import fastavro
import pytest

import tiebeam
from e2e.files.helpers import assert_mentions, read, refusal, write
from e2e.files.test_avro import avro, logical, record


def fields(*members, name="R"):
    return {"type": "record", "name": name, "fields": list(members)}


def field(name, type, **more):
    return {"name": name, "type": type, **more}


def save(folder, *files, **options):
    """Each file is the type of the column `v`, and then its values."""
    for n, (type, *items) in enumerate(files):
        write(folder / f"{n:03}", avro(record(v=type), [{"v": v} for v in items], **options))
    return folder


def values(path, **options):
    return [row["v"] for row in read("read_avro", path, **options)]


def test_a_field_that_a_file_lacks_has_its_default(tmp_path):
    inner = fields(field("x", "int", default=4), field("y", "string"), name="Inner")
    defaults = [
        ("long", 2**62, 2**62),
        ("float", 1, 1.0),
        ("boolean", True, True),
        ("string", 'é"', 'é"'),
        ("bytes", "\0ÿ", "AP8="),
        ({"type": "enum", "name": "E", "symbols": ["A", "B"]}, "B", "B"),
        (logical("int", "date"), 1, "1970-01-02"),
        (logical("long", "timestamp-millis"), 1500, "1970-01-01 00:00:01.5"),
        (logical("bytes", "decimal", precision=5, scale=2), "ÿ", -0.01),
        (["null", "int"], None, None),
        (["string", "null"], "", ""),
        (["int", "string"], 3, {"member0": 3, "member1": None}),
        ({"type": "array", "items": "int"}, [1, 2], [1, 2]),
        ({"type": "map", "values": "double"}, {"k": 0.5}, {"k": 0.5}),
        (inner, {"y": "z"}, {"x": 4, "y": "z"}),
    ]
    late = [field(f"f{i}", type, default=given) for i, (type, given, _) in enumerate(defaults)]
    write(tmp_path / "1", avro(record(n="int", s=record("S", n="int")), [{"n": 1, "s": {"n": 2}}]))
    grown = fields(field("n", "int"), field("late", "string", default="x"), name="S")
    write(tmp_path / "2", avro(fields(field("n", "int"), field("s", grown), *late), []))
    expected = {f"f{i}": value for i, (*_, value) in enumerate(defaults)}
    assert read("read_avro", tmp_path) == [{"n": 1, "s": {"n": 2, "late": "x"}} | expected]
    assert read("read_avro", tmp_path, columns="f0") == [{"f0": 2**62}]


def test_defaults_that_disagree_need_the_readers_schema(tmp_path):
    write(tmp_path / "0", avro(record(n="int", gone="int"), [{"n": 0, "gone": 0}]))
    for n in (1, 2):
        newest = fields(field("n", "long"), field("qty", "int", default=n))
        write(tmp_path / str(n), avro(newest, [{"n": n, "qty": 9}]))
    assert_mentions(refusal("read_avro", tmp_path), "'qty'", "disagree on the default")
    assert len(read("read_avro", tmp_path, columns="n")) == 3
    rows = read("read_avro", tmp_path, schema=json.dumps(newest))
    assert rows == [{"n": 0, "qty": 2}, {"n": 1, "qty": 9}, {"n": 2, "qty": 9}]
    message = refusal("read_avro", tmp_path, schema=json.dumps(record(n="long", qty="int")))
    assert_mentions(message, "no field 'qty'")


@pytest.mark.parametrize("is_nullable", [False, True])
def test_a_symbol_that_the_readers_enum_lacks_is_its_default(tmp_path, is_nullable):
    def enum(symbols):
        type = {"type": "enum", "name": "E", "symbols": list(symbols), "default": "A"}
        return ["null", type] if is_nullable else type

    save(tmp_path, (enum("AB"), "B"), (enum("CBA"), "C", "B"))
    assert values(tmp_path) == ["B", "C", "B"]
    assert values(tmp_path, schema=json.dumps(record(v=enum("AB")))) == ["B", "A", "B"]


@pytest.mark.parametrize("order", ["abc", "cba"])
def test_a_renamed_field_is_one_column(tmp_path, order):
    versions = [("town", []), ("city", ["town"]), ("place", ["city"])]
    for file, (name, aliases) in zip(order, versions, strict=True):
        inner = fields(field(name, "string", aliases=aliases), name="S")
        schema = fields(field(name, "string", aliases=aliases), field("s", inner))
        write(tmp_path / file, avro(schema, [{name: file, "s": {name: file}}]))
    assert read("read_avro", tmp_path) == [{"place": f, "s": {"place": f}} for f in "abc"]
    assert read("read_avro", tmp_path / "b", schema="town STRING") == [{"town": "b"}]
    reader = fields(field("at", "string", aliases=["town", "city", "place"]))
    assert read("read_avro", tmp_path, schema=json.dumps(reader)) == [{"at": f} for f in "abc"]


def test_an_alias_does_not_take_a_field_that_is_still_there(tmp_path):
    write(tmp_path / "1", avro(record(town="string"), [{"town": "a"}]))
    both = fields(field("city", "string", aliases=["town"]), field("town", "string"))
    write(tmp_path / "2", avro(both, [{"city": "b", "town": "c"}]))
    assert read("read_avro", tmp_path) == [{"town": "a", "city": None}, {"town": "c", "city": "b"}]


def members(path, **options):
    return [v and {k: item for k, item in v.items() if item} for v in values(path, **options)]


def test_a_unions_branches_are_matched_by_name(tmp_path):
    buy, fee, refund = (record(name, x="long") for name in ("Buy", "Fee", "Refund"))
    renamed = record("other.Return", x="long") | {"aliases": ["Refund"]}
    save(
        tmp_path,
        (buy, {"x": 1}),
        ([buy, refund], ("Refund", {"x": 2})),
        (["null", fee, renamed, buy], ("Fee", {"x": 3}), ("other.Return", {"x": 4}), None),
    )
    places = [{f"member{m}": {"x": x}} for x, m in enumerate([0, 1, 2, 1], 1)]
    assert members(tmp_path) == [*places, None]
    three = "v STRUCT<{} STRUCT<x INT>, {} STRUCT<x INT>, {} STRUCT<x INT>>"
    named = three.format("Fee", "Refund", "Buy")
    assert members(tmp_path / "001", schema=named) == [{"Refund": {"x": 2}}]
    message = refusal("read_avro", tmp_path / "001", schema=three.format("a", "b", "c"))
    assert_mentions(message, "2 branches", "'Buy'")


def test_a_union_of_scalars_grows(tmp_path):
    save(
        tmp_path,
        ("int", 1),
        (["null", "string"], "a"),
        (["string", "long"], 2**40, "b"),
        (["int", "long"], 3),
        ("null", None),
    )
    numbered = [(0, 1), (1, "a"), (0, 2**40), (1, "b"), (0, 3)]
    assert members(tmp_path) == [{f"member{m}": v} for m, v in numbered] + [None]
    assert values(tmp_path, schema="v STRING") == ["1", "a", str(2**40), "b", "3", None]


def test_a_branch_that_does_not_fit_is_an_error_only_where_it_is_used(tmp_path):
    save(tmp_path, (["long", record("S", x="int")], 1, {"x": 2}, 3))
    assert values(tmp_path, schema="v BIGINT", error_handling="bad") == [1, 3]
    assert_mentions(refusal("read_avro", tmp_path, schema="v BIGINT"), "record 2", "column 'v'")


@pytest.mark.parametrize(
    ("late", "cause"),
    [
        (([record("A", x="int"), "int", "boolean"], True), "'boolean', a branch"),
        (([record("A", x="int", y="int"), "int"], {"x": 1, "y": 2}), "field 'y'"),
    ],
)
def test_what_a_file_outside_the_sample_adds_is_not_dropped_unseen(runner, tmp_path, late, cause):
    save(tmp_path, ([record("A", x="int"), "int"], 1))

    def build(pipeline):
        rows = pipeline | tiebeam.ReadAvro(tmp_path, columns="v")
        save(tmp_path, late)
        return rows

    with pytest.raises(Exception, match=cause):
        runner.run(build)


def decimals(precision, scale):
    return logical("bytes", "decimal", precision=precision, scale=scale)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("long", 1), ("double", 0.5), [1, 0.5]),
        (("int", 2**24 + 1), ("float", 0.5), [2**24 + 1, 0.5]),
        (("bytes", b"a"), ("string", "b"), ["a", "b"]),
        (("null", None), ("long", 7), [None, 7]),
        (("long", 7), (decimals(3, 2), decimal.Decimal("1.25")), [7, 1.25]),
        ((decimals(77, 38), decimal.Decimal("-12.5")), ("int", 1), [-12.5, 1]),
        (
            (logical("int", "time-millis"), 1500),
            (logical("long", "time-micros"), 1_500_001),
            ["00:00:01.5", "00:00:01.500001"],
        ),
        (
            (logical("long", "timestamp-millis"), 1500),
            (logical("long", "timestamp-nanos"), 1_500_000_001),
            ["1970-01-01 00:00:01.5", "1970-01-01 00:00:01.500000001"],
        ),
        (
            (logical("int", "date"), 1),
            (logical("long", "timestamp-micros"), 1),
            ["1970-01-02 00:00:00", "1970-01-01 00:00:00.000001"],
        ),
        (
            (logical("fixed", "uuid", size=16) | {"name": "U"}, bytes(range(16))),
            ("string", "x"),
            ["00010203-0405-0607-0809-0a0b0c0d0e0f", "x"],
        ),
        (
            (
                logical("fixed", "duration", size=12) | {"name": "D"},
                struct.pack("<3I", 1, 2, 30_000),
            ),
            ("null", None),
            ["P1M2DT30S", None],
        ),
    ],
)
def test_types_and_units_that_differ_in_either_order(tmp_path, first, second, expected):
    assert values(save(tmp_path / "a", first, second)) == expected
    assert values(save(tmp_path / "b", second, first)) == expected[::-1]


@pytest.mark.parametrize(
    ("type", "value", "schema", "cause"),
    [
        ("long", 2**53 + 1, "DOUBLE", "does not fit"),
        (logical("long", "timestamp-nanos"), 1, "TIMESTAMP", "has nanoseconds"),
        (logical("long", "timestamp-millis"), 1, "BIGINT", "its unit"),
        (logical("int", "time-millis"), 1, "BIGINT", "its unit"),
    ],
)
def test_a_schema_never_costs_digits_or_a_unit(tmp_path, type, value, schema, cause):
    assert cause in refusal("read_avro", save(tmp_path, (type, value)), schema=f"v {schema}")


def test_a_field_that_few_of_many_files_have_is_found(tmp_path):
    files = [(record("S", a="int"), {"a": 0})] * 60
    files[31] = (record("S", a="int", b="int"), {"a": 0, "b": 1})
    assert [v["b"] for v in values(save(tmp_path, *files))] == [None] * 31 + [1] + [None] * 28


def test_an_odd_column_blocks_only_itself(tmp_path):
    deep = "int"
    for _ in range(60):
        deep = {"type": "array", "items": deep}
    row = {"parent": None, "deep": [], "mixed": 1, "id": 1}
    schema = record(parent=["null", "R"], deep=deep, mixed="int", id="long")
    write(tmp_path / "1", avro(schema, [row | {"parent": row | {"parent": row, "id": 2}, "id": 3}]))
    write(tmp_path / "2", avro(record(mixed="boolean", id="long"), [{"mixed": True, "id": 4}]))
    assert read("read_avro", tmp_path, columns="id") == [{"id": 3}, {"id": 4}]
    for name, cause in [("parent", "contains itself"), ("deep", "nests"), ("mixed", "a BOOLEAN")]:
        assert_mentions(refusal("read_avro", tmp_path, columns=name), f"column '{name}'", cause)
    two_deep = "parent STRUCT<id INT, parent STRUCT<id INT>>"
    assert read("read_avro", tmp_path / "1", schema=two_deep) == [
        {"parent": {"id": 2, "parent": {"id": 1}}}
    ]


@pytest.mark.parametrize(
    ("marks", "day"),
    [
        ({"version": "2.4.8"}, 4),
        ({"version": "3.5.1", "legacyDateTime": ""}, 4),
        ({"version": "3.5.1"}, 14),
    ],
)
def test_sparks_legacy_calendar(tmp_path, marks, day):
    marks = {f"org.apache.spark.{key}": value for key, value in marks.items()}
    files = (
        (logical("int", "date"), -141428),
        (logical("long", "timestamp-millis"), -141428 * 86400_000),
    )
    date = datetime.date(1582, 10, day)
    assert values(save(tmp_path, *files, metadata=marks)) == [f"{date} 00:00:00"] * 2
    assert values(tmp_path / "000") == [str(date)]


def test_the_options_for_timestamps(tmp_path):
    save(tmp_path, (logical("long", "timestamp-nanos"), 1001), ("long", 1500))
    options = {"truncate_timestamps": True, "timestamp_unit": "milliseconds"}
    expected = ["1970-01-01 00:00:00.000001", "1970-01-01 00:00:01.5"]
    assert values(tmp_path, schema="v TIMESTAMP", **options) == expected
    assert values(tmp_path / "000", **options) == expected[:1]


def test_a_schema_that_is_no_record(tmp_path):
    write(tmp_path / "1", avro("int", [1]))
    write(tmp_path / "2", avro(["null", "double"], [0.5]))
    assert read("read_avro", tmp_path) == [{"value": 1}, {"value": 0.5}]


@pytest.mark.parametrize("links", [3000, 100_000])
def test_a_long_chain_of_records_is_skipped_or_refused(tmp_path, links):
    sync = b"s" * 16
    header = avro(record(next=["null", "R"], id="int"), [], sync_marker=sync)
    chain = b"\2" * links + b"\0" + b"\2" * (links + 1)
    size = io.BytesIO()
    fastavro.schemaless_writer(size, "long", len(chain))
    path = write(tmp_path / "a", header + b"\2" + size.getvalue() + chain + sync)
    if links == 3000:
        assert read("read_avro", path, columns="id") == [{"id": 1}]
    else:
        assert "contains itself over" in refusal("read_avro", path, columns="id")


def test_a_misspelt_field_does_not_read_as_nulls(tmp_path):
    fields = [{"name": name, "type": "int"} for name in ("n", "amount")]
    with (tmp_path / "a.avro").open("wb") as out:
        fastavro.writer(
            out, {"type": "record", "name": "R", "fields": fields}, [{"n": 1, "amount": 2}]
        )
    options = {"schema": "n INT, amuont INT"}
    assert_mentions(refusal("read_avro", tmp_path, **options), "'amuont', but has 'amount'")
    rows = read("read_avro", tmp_path, allow_missing_columns=True, **options)
    assert rows == [{"n": 1, "amuont": None}]
