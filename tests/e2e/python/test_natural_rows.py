"""Python's own kinds of row go into Tiebeam as they are. Nothing here registers a coder."""

import collections
import dataclasses
import datetime
import enum
import re
import typing
from decimal import Decimal

import apache_beam as beam
import pytest
from apache_beam.transforms.window import FixedWindows, TimestampedValue
from apache_beam.utils.timestamp import Timestamp

import tiebeam

LAGOS = datetime.timezone(datetime.timedelta(hours=1))
DAY = datetime.date(2031, 2, 3)
SALES = [
    {
        "n": 1,
        "at": datetime.datetime(1970, 1, 1, 1, 0, 5, 7, LAGOS),
        "day": DAY,
        "cost": Decimal("1.50"),
    },
    {"n": None, "at": datetime.datetime(1969, 12, 31, 23, 59, 59), "day": DAY, "cost": Decimal(-2)},
]
EXPECTED = [
    (1, Timestamp(5, 7), DAY, Decimal("1.50")),
    (None, Timestamp(-1), DAY, Decimal(-2)),
]


class SaleTuple(typing.NamedTuple):
    n: int | None
    at: datetime.datetime
    day: datetime.date
    cost: Decimal


@dataclasses.dataclass
class SaleClass:
    n: int | None
    at: datetime.datetime
    day: datetime.date
    cost: Decimal


@dataclasses.dataclass(frozen=True, kw_only=True, slots=True)
class FrozenSale:
    n: "int | None"
    at: "datetime.datetime"
    day: "datetime.date"
    cost: "Decimal"


class SaleDict(typing.TypedDict):
    n: int | None
    at: datetime.datetime
    day: datetime.date
    cost: Decimal


Untyped = collections.namedtuple("Untyped", "n at day cost")


def opaque(kind):
    """A function whose result no inference can tell."""
    return lambda place: {"kind": kind}.popitem()[1](**SALES[place])


def ways_to_make(kind):
    def annotated(place) -> kind:
        return opaque(kind)(place)

    def quoted(place):
        return opaque(kind)(place)

    quoted.__annotations__["return"] = kind.__name__

    class Yields(beam.DoFn):
        def process(self, place) -> typing.Iterator[kind]:
            yield opaque(kind)(place)

    def after_places(step):
        return beam.Create([0, 1], reshuffle=False) | step

    values = [kind(**sale) for sale in SALES]
    return {
        "create": beam.Create(values, reshuffle=False),
        "typed create": beam.Create(values, reshuffle=False).with_output_types(kind),
        "annotation": after_places(beam.Map(annotated)),
        "quoted annotation": after_places(beam.Map(quoted)),
        "dofn": after_places(beam.ParDo(Yields())),
        "with_output_types": after_places(beam.Map(opaque(kind)).with_output_types(kind)),
    }


def same(rows):
    return sorted(rows, key=repr)


def through_tiebeam(runner, build):
    """`build` gives a dict of collections. Each goes through a Tiebeam step."""
    return runner.run(lambda p: {k: v | tiebeam.Filter("true") for k, v in build(p).items()}).rows


@pytest.mark.parametrize("kind", [SaleTuple, SaleClass, FrozenSale, SaleDict])
def test_a_class_of_rows_goes_in_however_it_is_declared(runner, kind):
    ways = ways_to_make(kind)
    found = through_tiebeam(runner, lambda p: {way: p | way >> ways[way] for way in ways})
    assert {way: same(rows) for way, rows in found.items()} == dict.fromkeys(ways, EXPECTED)


def test_the_values_of_create_give_their_own_types(runner):
    def build(p):
        return {
            kind.__name__: p | kind.__name__ >> beam.Create([kind(**sale) for sale in SALES])
            for kind in (beam.Row, Untyped, dict)
        }

    assert [same(rows) for rows in through_tiebeam(runner, build).values()] == [EXPECTED] * 3


def test_a_class_may_be_defined_in_a_function(runner):
    class Local(typing.NamedTuple):
        n: int | None

    @dataclasses.dataclass
    class Outer:
        inner: Local

    def build(p):
        rows = p | beam.Create([TimestampedValue(Local(1), 5)])
        return {"created": rows, "mapped": rows | beam.Map(lambda row: Outer(inner=row))}

    assert through_tiebeam(runner, build) == {"created": [(1,)], "mapped": [({"n": 1},)]}


def test_rows_of_one_create_may_have_different_fields(runner):
    @dataclasses.dataclass
    class Base:
        a: int

    @dataclasses.dataclass
    class Derived(Base):
        b: str

    def build(p):
        return {
            "rows": p | "rows" >> beam.Create([beam.Row(a=1), beam.Row(a=2, b="x")]),
            "classes": p | "classes" >> beam.Create([Base(1), Derived(2, "x")]),
        }

    found = through_tiebeam(runner, build)
    assert [same(rows) for rows in found.values()] == [[(1, None), (2, "x")]] * 2


def test_an_enum_goes_in_as_its_value(runner):
    colour, size = enum.Enum("Colour", {"RED": "red"}), enum.IntEnum("Size", {"LARGE": 3})

    class Item(typing.NamedTuple):
        shade: colour
        sizes: list[size]

    def build(p):
        rows = p | beam.Create([Item(colour.RED, [size.LARGE])])
        return {"inferred": rows, "declared": rows | tiebeam.AsRows("shade STRING")}

    assert through_tiebeam(runner, build) == {"inferred": [("red", [3])], "declared": [("red",)]}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "a.csv").write_text("i,s,d\n1,a,1.25\n,b,\n")
    return tiebeam.ReadCsv(tmp_path / "a.csv", schema="i INT, s STRING, d DECIMAL(9,2)")


def test_rows_made_from_tiebeams_rows_go_back_in(runner, read):
    def build(p):
        rows = p | read
        renamed = rows | beam.Map(lambda r: r._replace(s=r.s.upper()))
        return {
            "replace": renamed,
            "again": renamed | beam.Map(lambda r: r._replace(i=len(r.s))) | beam.Reshuffle(),
            "row": rows | beam.Map(lambda r: beam.Row(i=r.i, half=len(r.s) / 2)),
            "select": rows | beam.Select("d", twice=lambda r: r.s * 2),
            "flat": rows | beam.FlatMap(lambda r: [beam.Row(s=r.s, n=n) for n in range(r.i or 0)]),
            "pairs": rows
            | beam.Map(lambda r: (r.s, r.i))
            | beam.Filter(lambda pair: pair[1])
            | beam.MapTuple(lambda s, i: {"s": s, "i": i}),
            "summed": rows
            | beam.Map(lambda r: (r.s, len(r.s) / 2))
            | beam.CombinePerKey(sum)
            | beam.MapTuple(lambda s, n: beam.Row(s=s, n=n)),
            "part": (renamed | beam.Partition(lambda r, _: (r.s == "B" and 1) or 0, 2))[1],
        }

    price = Decimal("1.25")
    assert {tag: same(rows) for tag, rows in through_tiebeam(runner, build).items()} == {
        "replace": [(1, "A", price), (None, "B", None)],
        "again": [(1, "A", price), (1, "B", None)],
        "row": [(1, 0.5), (None, 0.5)],
        "select": [(price, "aa"), (None, "bb")],
        "flat": [("a", 0)],
        "pairs": [("a", 1)],
        "summed": [("a", 0.5), ("b", 0.5)],
        "part": [(None, "B", None)],
    }


def test_a_key_that_is_removed_leaves_no_column(runner, read):
    def rename(row):
        record = row._asdict()
        del record["d"]
        record["name"] = record.pop("s")
        return record

    found = through_tiebeam(runner, lambda p: {"rows": p | read | beam.Map(rename)})
    assert same(found["rows"]) == [(1, "a"), (None, "b")]


def test_defaults_and_exception_handling_hide_no_type(runner, read):
    def repeat(row, at=beam.DoFn.TimestampParam, count=2):
        return beam.Row(s=row.s * count, count=count, at=at)

    def build(p):
        rows = p | read | beam.Map(lambda r: TimestampedValue(r, 5))
        careful = beam.Map(lambda r: r._replace(i=r.i + 1)).with_exception_handling()
        return {"defaults": rows | beam.Map(repeat), "careful": (rows | careful).good}

    assert {tag: same(rows) for tag, rows in through_tiebeam(runner, build).items()} == {
        "defaults": [("aa", 2, Timestamp(5)), ("bb", 2, Timestamp(5))],
        "careful": [(2, "a", Decimal("1.25"))],
    }


def test_timestamped_rows_keep_their_types_and_reach_their_windows(runner, read, tmp_path):
    def build(p):
        timed = (
            p
            | read
            | beam.Map(lambda r: TimestampedValue(r, 60 * (r.i or 0)))
            | beam.WindowInto(FixedWindows(60))
        )
        # Parquet refuses a decimal that has lost its precision.
        timed | tiebeam.WriteParquet(tmp_path / "out/part")
        return timed | tiebeam.Aggregate(fields=["max(s) AS s", "count(*) AS n"])

    assert sorted(runner.run(build).rows) == [("a", 1), ("b", 1)]


def test_a_field_goes_in_as_text(runner, read, tmp_path):
    runner.run(lambda p: p | read | beam.Map(lambda r: r.s) | tiebeam.WriteText(tmp_path / "out/x"))
    assert sorted("".join(file.read_text() for file in tmp_path.glob("out/x*")).split()) == [
        "a",
        "b",
    ]


@pytest.mark.parametrize(
    ("step", "words", "line"),
    [
        (beam.Map(lambda r: beam.Row(i=r.i, x=eval(r.s))), "type of 'x'", "i INT, x TYPE"),
        (beam.Map(lambda r: eval(r.s)), "the columns", "name TYPE, other_name TYPE"),
        (
            beam.Map(lambda r: (str(r.s), len(r.s))),
            "must hold rows",
            "field1 STRING, field2 BIGINT",
        ),
    ],
)
def test_an_unknown_type_is_refused_with_the_line_to_add(runner, read, step, words, line):
    rows = runner.pipeline() | read | step
    with pytest.raises(tiebeam.TiebeamError, match=f"^select: .*{words}") as caught:
        rows | tiebeam.Select("*")
    (shown,) = re.findall(r'\| tiebeam\.AsRows\("(.*)"\)', str(caught.value))
    assert shown == line
    assert rows | tiebeam.AsRows(shown.replace("TYPE", "BIGINT")) | tiebeam.Select("*")


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        (SALES[0] | {"n": 2.5}, r"field 'n': 2\.5 \(float\) does not fit BIGINT"),
        (SALES[0] | {"more": 1}, "it has a field 'more' besides"),
    ],
)
def test_a_value_that_belies_its_type_fails_the_job(runner, value, complaint):
    step = beam.Map(lambda _: value).with_output_types(SaleDict)
    with pytest.raises(Exception, match=complaint + r".*tiebeam\.AsRows\(\"n BIGINT, at TIMESTAMP"):
        runner.run(lambda p: p | beam.Impulse() | step | tiebeam.Filter("true"))


@pytest.mark.parametrize(
    "fields", [["s", "i", "d"], ["i", "s"], ["CAST(i AS BIGINT) AS i", "s", "d"]]
)
def test_a_flatten_of_uneven_rows_points_to_union(runner, read, fields):
    rows = runner.pipeline() | read
    both = (rows, rows | tiebeam.Select(fields))
    flat = both | beam.Flatten()
    for mixed in (flat, flat | beam.WindowInto(FixedWindows(1))):
        with pytest.raises(tiebeam.TiebeamError, match=r"mixes rows of .*tiebeam\.Union") as caught:
            mixed | tiebeam.Filter("true")
        assert "pickle" not in str(caught.value)
    if len(fields) == 3:
        declared = beam.Flatten().with_output_types(both[1].element_type)
        assert both | "Declared" >> declared | tiebeam.Filter("true")
    assert both | tiebeam.Union() | tiebeam.Filter("true")


def test_a_flatten_of_rows_that_differ_only_in_nulls_goes_in(runner):
    def build(p):
        some = p | "some" >> beam.Create([beam.Row(n=1)]) | tiebeam.Select("n")
        none = p | "none" >> beam.Create([{"n": None}]) | tiebeam.AsRows("n BIGINT")
        return (some, none) | beam.Flatten() | tiebeam.Select("n + 1 AS n")

    assert same(runner.run(build).rows) == [(2,), (None,)]


def test_unlabelled_transforms_of_one_kind_are_numbered(runner, read):
    pipeline = runner.pipeline()
    keep = tiebeam.Filter("i > 0")
    first = pipeline | read | "Filter_2" >> keep | keep | keep | tiebeam.Filter("true")
    (first, pipeline | read) | tiebeam.Union() | tiebeam.AsRows("i INT") | tiebeam.AsRows("i INT")
    labels = sorted(label for label in pipeline.applied_labels if "/" not in label)
    filters = ["Filter", "Filter_2", "Filter_3", "Filter_4"]
    assert labels == ["AsRows", "AsRows_2", *filters, "ReadCsv", "ReadCsv_2", "Union"]
    with pytest.raises(RuntimeError, match="already exists"):
        first | "Filter_2" >> keep


def test_a_row_prints_as_a_row(runner):
    def build(p):
        rows = p | beam.Create([{"a": 1, "inner": {"b": "x"}}]) | tiebeam.Select("*")
        return rows | beam.Map(str)

    assert runner.run(build).rows == ["Row(a=1, inner=Row(b='x'))"]
