"""`AsRows` takes dicts, tuples and objects, and checks every value."""

import collections
import datetime
import math
import types
from decimal import Decimal

import apache_beam as beam
import numpy as np
import pandas as pd
import pytest
from apache_beam.typehints.schemas import schema_from_element_type
from apache_beam.utils.timestamp import Timestamp

import tiebeam
from tiebeam.rows.parse import parse_schema
from tiebeam.rows.schema import from_beam
from tiebeam.rows.values import MisfitError, converter

Swapped = collections.namedtuple("Swapped", "b a")


def convert(schema, element):
    return converter(parse_schema(schema), allows_extra=True)(element)


def test_dicts_tuples_and_objects_become_rows(runner):
    elements = [
        {"b": "dict", "a": 1, "other": object},
        {"b": "sparse"},
        (2, "tuple"),
        [3, "list"],
        Swapped("named", 4),
        beam.Row(b="row", a=5),
        types.SimpleNamespace(a=6, b="object"),
    ]

    def build(p):
        rows = p | beam.Create(elements) | tiebeam.AsRows("a INT, b STRING")
        return rows | tiebeam.Select(["b", "a * 10 AS a"])

    expected = {"dict": 10, "tuple": 20, "list": 30, "named": 40, "row": 50, "object": 60}
    assert dict(runner.run(build).rows) == expected | {"sparse": None}


def test_bad_elements_fail_the_job_or_go_to_their_own_output(runner):
    with pytest.raises(Exception, match=r"AsRows: field 'a': '2' \(str\) does not fit INT"):
        runner.run(lambda p: p | beam.Create([{"a": "2"}]) | tiebeam.AsRows("a INT"))

    def both(p):
        elements = p | beam.Impulse() | beam.FlatMap(lambda _: [{"a": 1}, {"a": "2"}, None])
        outputs = elements | tiebeam.AsRows("a INT", error_handling={"output": "bad"})
        return {tag: rows | tiebeam.Filter("true") for tag, rows in outputs.items()}

    outcome = runner.run(both)
    assert outcome.rows["output"] == [(1,)]
    assert sorted(outcome.rows["bad"]) == [
        ("field 'a': '2' (str) does not fit INT", "{'a': '2'}", "AsRows"),
        ("it is None or missing, but its type is NOT NULL", "None", "AsRows"),
    ]
    assert outcome.counter("bad_rows") == 2


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("TINYINT", np.int64(-128), -128),
        ("BIGINT", 2.0, 2),
        ("BIGINT", Decimal(2**63 - 1), 2**63 - 1),
        ("BOOLEAN", np.True_, True),
        ("DOUBLE", 2**53, 2.0**53),
        ("FLOAT", -math.inf, -math.inf),
        ("DECIMAL(4,2)", 1, Decimal("1.00")),
        ("DECIMAL(4,2)", 0.1, Decimal("0.10")),
        ("DECIMAL", Decimal("9" * 38), Decimal("9" * 38)),
        ("STRING", np.str_("é"), "é"),
        ("BYTES", bytearray(b"a"), b"a"),
        ("TIMESTAMP", pd.Timestamp("1970-01-01 01:00:01+01:00"), Timestamp(1)),
        ("ARRAY<INT>", np.array([1, 2]), [1, 2]),
        ("MAP<STRING, ARRAY<INT>>", {"a": (None,)}, {"a": [None]}),
    ],
)
def test_a_value_that_fits(kind, value, expected):
    assert repr(convert(f"v {kind}", (value,)).v) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("TINYINT", 128),
        ("INT", True),
        ("BIGINT", 2**63),
        ("BIGINT", 2.5),
        ("BIGINT", math.nan),
        ("BIGINT", Decimal("sNaN")),
        ("BOOLEAN", 1),
        ("DOUBLE", "1"),
        ("DOUBLE", 2**53 + 1),
        ("DOUBLE", 10**400),
        ("FLOAT", 1e39),
        ("DECIMAL(4,2)", Decimal("0.001")),
        ("DECIMAL(4,2)", 100),
        ("DECIMAL", Decimal("1" * 39)),
        ("DECIMAL", Decimal("Infinity")),
        ("STRING", 1),
        ("STRING", "\ud800"),
        ("BYTES", "a"),
        ("DATE", datetime.datetime(2031, 1, 1, 5)),
        ("TIMESTAMP", 5),
        ("TIMESTAMP", pd.Timestamp(1)),
        ("TIMESTAMP", pd.NaT),
        ("ARRAY<STRING>", "ab"),
        ("ARRAY<INT>", [1, "2"]),
        ("MAP<STRING, INT>", [1]),
    ],
)
def test_a_value_that_does_not(kind, value):
    with pytest.raises(MisfitError, match=r"^field 'v': .* does not fit"):
        convert(f"v {kind}", (value,))


@pytest.mark.parametrize(
    ("element", "complaint"),
    [
        ({"name": "a", "at": {"x": "far"}}, "field 'at.x': 'far'"),
        ({"name": "a", "at": {}}, "field 'at.x': it is None or missing"),
        ({"nmae": "a", "at": None}, "lacks the field 'name', but has 'nmae'"),
        ({"Name": "a", "at": None}, "lacks the field 'name', but has 'Name'"),
        ({"other": 1}, "has none of the fields"),
        (("a",), "has 1 values, not 2"),
        ("ab", "has 1 values, not 2"),
        (types.SimpleNamespace(name="a"), "no attribute 'at'"),
    ],
)
def test_an_element_of_the_wrong_shape(element, complaint):
    with pytest.raises(MisfitError, match=complaint):
        convert("name STRING, at STRUCT<x INT NOT NULL>", element)


def service_reads(runner, schema):
    read = tiebeam.ReadJson("absent.json", schema=schema)
    return from_beam(schema_from_element_type((runner.pipeline() | read).element_type))


def test_schemas_are_read_as_the_service_reads_them(runner):
    schema = """a bool, b: TinyInt NOT NULL, c smallint null, d INTEGER, `e` LONG, "f" REAL,
        g DOUBLE PRECISION, h NUMERIC(9), i DECIMAL(38, 38), j DECIMAL, k TEXT, l BLOB, m DATE,
        n DATETIME, o ARRAY(VARCHAR NOT NULL), p MAP<STRING, ROW<q BINARY>> NOT NULL, é FLOAT"""
    assert parse_schema(schema) == service_reads(runner, schema)


@pytest.mark.parametrize(
    "schema",
    [
        "",
        "a",
        "a INT b",
        "a INT,",
        "a STRING(3)",
        "a INT NOT",
        "a ARRAY<INT",
        "a DECIMAL(39)",
        "a MAP<INT>",
    ],
)
def test_a_bad_schema_is_refused_in_the_services_words(runner, schema):
    with pytest.raises(tiebeam.TiebeamError, match=r"^AsRows: in the schema") as ours:
        tiebeam.AsRows(schema)
    with pytest.raises(tiebeam.TiebeamError) as theirs:
        service_reads(runner, schema or " ")
    assert str(ours.value).removeprefix("AsRows: ") in str(theirs.value)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"schema": "a STRNG"}, "did you mean STRING"),
        ({"schema": "a INT, a INT"}, "'a' is there twice"),
        ({"schema": "class INT"}, "cannot hold a field named 'class'"),
        ({"schema": int}, "must be text such as"),
        ({"schema": Swapped}, "b TYPE, a TYPE"),
        ({"schema": "a INT", "error_handling": {"output": "output"}}, "must name a second output"),
    ],
)
def test_bad_arguments(arguments, complaint):
    with pytest.raises(tiebeam.TiebeamError, match=complaint):
        tiebeam.AsRows(**arguments)
