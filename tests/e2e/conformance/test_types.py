"""Every schema type, from Python to C and from C to Python, with nulls and extreme values.

Each direction is checked against text, so that a mistake made in both cannot cancel out.
"""

import datetime
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, Optional

import apache_beam as beam
import numpy as np
import pytest
from apache_beam.utils.timestamp import Timestamp

import support

pytestmark = pytest.mark.portable


def limits(bits):
    return {str(number): number for number in (-(2 ** (bits - 1)), -2, 0, 2 ** (bits - 1) - 1)}


# Tiebeam's type: Python's, and values by the text that stands for them.
SCALARS = {
    "BOOLEAN": (bool, {"true": True, "false": False}),
    "TINYINT": (np.int8, limits(8)),
    "SMALLINT": (np.int16, limits(16)),
    "INT": (np.int32, limits(32)),
    "BIGINT": (np.int64, limits(64)),
    "FLOAT": (
        np.float32,
        {"-1.5": -1.5, "3.4028235e+38": 2.0**128 - 2.0**104, "1.1754944e-38": 2.0**-126},
    ),
    "DOUBLE": (
        float,
        {
            "-1.7976931348623157e+308": -1.7976931348623157e308,
            "2.2250738585072014e-308": 2.0**-1022,
            "inf": float("inf"),
            "nan": float("nan"),
        },
    ),
    "DECIMAL(38,2)": (
        Decimal,
        {
            text: Decimal(text)
            for text in ("9" * 36 + ".99", "-" + "9" * 36 + ".99", "-1.28", "0.00")
        },
    ),
    "STRING": (str, {text: text for text in ("", "nul \0 inside", "é\U0001f600", "x" * 70_000)}),
    "BYTES": (bytes, {"": b"", "plain": b"plain"}),
    "DATE": (
        datetime.date,
        {
            text: datetime.date.fromisoformat(text)
            for text in ("0001-01-01", "1969-12-31", "2031-02-03", "9999-12-31")
        },
    ),
    "TIMESTAMP": (
        Timestamp,
        {
            "0001-01-01 00:00:00": Timestamp(-62135596800),
            "1969-12-31 23:59:59.999999": Timestamp(micros=-1),
            "9999-12-31 23:59:59.999999": Timestamp(253402300799, 999999),
        },
    ),
}
COLUMNS = {f"c{index}": sql for index, sql in enumerate(SCALARS)}
ROW_COUNT = 5


def table(part):
    """Rows of an id and then each type's texts (part 0) or values (part 1), padded with nulls."""
    columns = [
        [pair[part] for pair in cases.items()] + [None] * ROW_COUNT for _, cases in SCALARS.values()
    ]
    return list(zip(range(ROW_COUNT), *columns, strict=False))


class Point(NamedTuple):
    x: np.int32
    tags: Optional[Sequence[Optional[str]]]


NESTED_FIELDS = {
    "id": int,
    "raw": Optional[bytes],
    "items": Optional[Sequence[Optional[np.int16]]],
    "lookup": Optional[Mapping[str, Optional[float]]],
    "point": Optional[Point],
    "points": Sequence[Point],
}
NESTED_ROWS = [
    (0, bytes(range(256)), [1, None, -32768], {"a": 1.5, "": None}, Point(-2, ["t", None]), []),
    (1, b"", [], {}, Point(2**31 - 1, None), [Point(1, []), Point(2, ["u"])]),
    (2, None, None, None, None, []),
]


def plain(value):
    if isinstance(value, Point):
        return value._asdict()
    return [plain(item) for item in value] if isinstance(value, list) else value


@pytest.fixture(scope="module")
def job(runner, service):
    def select(rows, label, fields):
        return rows | label >> service.transform("select", fields=fields)

    def build(p):
        types = {c: Optional[SCALARS[sql][0]] for c, sql in COLUMNS.items()}
        values = support.typed_rows(p, {"id": int} | types, table(1))
        texts = support.typed_rows(p, {"id": int} | dict.fromkeys(COLUMNS, Optional[str]), table(0))
        nested = support.typed_rows(p, NESTED_FIELDS, NESTED_ROWS)

        as_text = [f"CAST({c} AS STRING) AS {c}" for c in COLUMNS]
        from_text = [f"CAST({c} AS {sql}) AS {c}" for c, sql in COLUMNS.items()]
        parsed = select(texts, "Parse", ["id", *from_text])
        shuffled = {"left": parsed, "right": nested} | service.transform(
            "join", on="id", type="left", strategy="shuffle", num_partitions=2
        )
        return {
            "to C": select(values, "Print", ["id", *as_text]),
            "from C": parsed | beam.Reshuffle(),
            "nested": select(nested, "Copy", ["*"]),
            "inside": select(nested, "Look", ["id", "point.x AS x", "length(items) AS size"]),
            "shuffled": shuffled,
        }

    return runner.run(build, beam_plugins=["tiebeam"]).rows


def test_c_reads_what_python_wrote(job):
    support.assert_same_rows(job["to C"], table(0))


def test_python_reads_what_c_wrote(job):
    support.assert_same_rows(job["from C"], table(1))


def test_arrays_maps_and_structs_make_the_round_trip(job):
    support.assert_same_rows(job["nested"], [tuple(map(plain, row)) for row in NESTED_ROWS])
    assert sorted(job["inside"]) == [(0, -2, 3), (1, 2**31 - 1, 0), (2, None, None)]


@pytest.mark.full("flink", "spark")
def test_every_type_survives_the_block_shuffle(job):
    right = {row[0]: tuple(map(plain, row[1:])) for row in NESTED_ROWS}
    nulls = (None,) * (len(NESTED_FIELDS) - 1)
    support.assert_same_rows(job["shuffled"], [row + right.get(row[0], nulls) for row in table(1)])


def test_python_workers_that_may_lack_the_package_get_no_value_that_they_would_change(
    runner, service
):
    if runner.name == "fnapi":
        pytest.skip("its Python workers always have the package's coders")

    def build(pipeline):
        numbers = pipeline | "Row" >> service.transform("generate_sequence", end=1)
        return numbers | service.transform("select", fields=["CAST(-1 AS TINYINT) AS x"])

    with pytest.raises(RuntimeError, match=r"TINYINT -1 as 255.*--beam_plugins=tiebeam"):
        runner.run(build)
