"""The types that the package works out from functions, annotations and values. No job runs."""

import dataclasses
import datetime
import decimal
import enum
import functools
import math
import typing

import apache_beam as beam
import numpy as np
import pytest
import typing_extensions
from apache_beam.transforms.window import TimestampedValue

from tiebeam.rows.hints import from_hint, from_value, unite_all
from tiebeam.rows.inference import return_type
from tiebeam.rows.operations import item_of
from tiebeam.rows.parse import parse_schema
from tiebeam.rows.schema import schema_text, type_text

ROW = "i INT, s STRING!, d DECIMAL(9,2), t TIMESTAMP!, tags ARRAY<STRING!>!, p STRUCT<x DOUBLE>"
RATES = {"a": 1.5, "b": 2}


def text(found):
    """With ! for NOT NULL."""
    return schema_text(found, "!") if found.kind == "STRUCT" else type_text(found, "!")


def infer(function, tag=None):
    return return_type(function, [parse_schema(ROW.replace("!", " NOT NULL"))], {}, tag)


class Pair(typing.NamedTuple):
    n: int
    name: str | None


def helper(value, scale=2):
    return value * 1.5


def annotated(r) -> "Pair":
    return r.whatever()


def branches(r):
    if r.i is None:
        return beam.Row(n=None, kind="none")
    assert r.i >= 0, "negative"
    if r.i > 100:
        raise ValueError(f"{r.i} is too large")
    return beam.Row(n=r.i / 2, kind="some")


def loops(r):
    total, seen = 0, []
    for place, tag in enumerate(r.tags):
        total += len(tag) * 0.5
        seen.append(place)
    return {"total": total, "seen": seen}


def catches(r):
    try:
        n = int(r.s)
    except ValueError:
        n = None
    return beam.Row(n=n)


def edits(r):
    record = {"i": r.i}
    record["s"] = r.s
    record.update(flag=True)
    return record


def recurses(r):
    return beam.Row(n=recurses(r).n)


class Scaler:
    factor = 2.5

    def __call__(self, r):
        return beam.Row(x=r.i * self.factor)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda r: r, ROW),
        (lambda r: beam.Row(i=r.i, d=r.d, x=r.p.x), "i INT, d DECIMAL(9,2), x DOUBLE"),
        (lambda r: r._replace(i=r.i * 2, d=r.d * 3, s=unknown(r)), ROW),  # noqa: F821
        (lambda r: r._replace(i=r.i / 2), ROW.replace("i INT", "i DOUBLE")),
        (lambda r: r._replace(s=None), ROW.replace("s STRING!", "s STRING")),
        (lambda r: TimestampedValue(r, r.t), ROW),
        (lambda r: TimestampedValue(value=r._replace(i=1), timestamp=0), ROW),
        (lambda r: beam.Row(**r._asdict(), more=1), ROW + ", more BIGINT!"),
        (lambda r: {**r._asdict(), "i": "one"}, ROW.replace("i INT", "i STRING!")),
        (lambda r: r._asdict() | {"more": b""}, ROW + ", more BYTES!"),
        (lambda r: dict(a=r[0], b=getattr(r, "s")), "a INT, b STRING!"),  # noqa: B009, C408
        (lambda r: Pair(name=r.s, n=r.i), "n BIGINT!, name STRING"),
        (lambda r: beam.Row(a=r.i + 1, b=r.i * 0.5, c=r.d + 1), "a BIGINT!, b DOUBLE!, c DECIMAL!"),
        (lambda r: beam.Row(a=r.i > 1, b=not r.s, c=-r.i), "a BOOLEAN!, b BOOLEAN!, c INT"),
        (lambda r: beam.Row(a=f"{r.i:3}!", b=r.s.upper()[1:]), "a STRING!, b STRING!"),
        (lambda r: beam.Row(a="-".join(r.tags), b=r.tags[0]), "a STRING!, b STRING!"),
        (lambda r: beam.Row(a=r.s.split(sep=",")), "a ARRAY<STRING!>!"),
        (lambda r: beam.Row(a=[len(t) + r.i for t in r.tags if t]), "a ARRAY<BIGINT!>!"),
        (lambda r: beam.Row(a=sum(len(t) for t in r.tags)), "a BIGINT!"),
        (lambda r: beam.Row(a=r.i or 0, b=1 if r.s else None), "a BIGINT, b BIGINT"),
        (lambda r: beam.Row(a=round(r.p.x), b=math.sqrt(r.i)), "a BIGINT!, b DOUBLE!"),
        (lambda r: beam.Row(a=RATES[r.s], b=helper(r.i, scale=3)), "a DOUBLE!, b DOUBLE!"),
        (lambda r: beam.Row(a=r.t.to_utc_datetime().date()), "a DATE!"),
        (lambda r: beam.Row(a=datetime.datetime.fromisoformat(r.s)), "a TIMESTAMP!"),
        (lambda r: beam.Row(a=decimal.Decimal(r.s), b=np.int16(r.i)), "a DECIMAL!, b SMALLINT!"),
        (lambda r: beam.Row(a=[n for n in range(r.i or 0)]), "a ARRAY<BIGINT!>!"),  # noqa: C416
        (annotated, "n BIGINT!, name STRING"),
        (branches, "n DOUBLE, kind STRING!"),
        (loops, "total DOUBLE!, seen ARRAY<BIGINT!>!"),
        (catches, "n BIGINT"),
        (edits, "i INT, s STRING!, flag BOOLEAN!"),
        (Scaler(), "x DOUBLE!"),
        (functools.partial(lambda k, r: beam.Row(k=k), "key"), "k STRING!"),
        (lambda r: beam.Row(i=r.i, a=eval(r.s), b=None), "i INT, a TYPE!, b TYPE"),
        (lambda r: beam.Row(a=r.s if r.i else 1), "a TYPE!"),
        (recurses, "n TYPE!"),
    ],
)
def test_what_a_function_returns(function, expected):
    assert text(infer(function)) == expected


def test_each_output_of_a_generator_has_its_own_type():
    def process(r):
        for tag in r.tags:
            yield beam.Row(tag=tag)
        yield beam.pvalue.TaggedOutput("sizes", beam.Row(n=len(r.tags)))
        yield beam.pvalue.TaggedOutput("all", r)

    found = [text(item_of(infer(process, tag))) for tag in (None, "sizes", "all")]
    assert found == ["tag STRING!", "n BIGINT!", ROW]


def test_the_function_is_not_called():
    calls = []
    assert text(infer(lambda r: beam.Row(n=len([calls.append(r)])))) == "n BIGINT!"
    assert calls == []


class Colour(str, enum.Enum):
    RED = "red"


@dataclasses.dataclass(frozen=True)
class Wide:
    a: "int | None"
    b: typing.Annotated[list[Pair], "note"]
    c: dict[str, float | None]
    d: typing.Literal["x", "y"]
    e: Colour
    f: tuple[np.int32, ...]
    g: typing.NewType("Id", int)
    h: "Wide | None"
    i: "Undefined"  # noqa: F821


class Sparse(typing_extensions.TypedDict):
    a: datetime.datetime
    b: "typing_extensions.NotRequired[datetime.date]"


def test_the_types_of_annotations():
    assert text(from_hint(Wide)) == (
        "a BIGINT, b ARRAY<STRUCT<n BIGINT!, name STRING>!>!, c MAP<STRING!, DOUBLE>!, d STRING!, "
        "e STRING!, f ARRAY<INT!>!, g BIGINT!, h TYPE, i TYPE!"
    )
    assert text(from_hint(Sparse)) == "a TIMESTAMP!, b DATE"


def test_the_type_of_values_holds_them_all():
    values = [
        {"a": 1, "b": [], "c": {"x": None}},
        {"a": 0.5, "b": [True], "c": {"x": b""}, "d": ""},
    ]
    found = unite_all(map(from_value, values))
    assert text(found) == "a DOUBLE!, b ARRAY<BOOLEAN!>!, c STRUCT<x BYTES>!, d STRING"
