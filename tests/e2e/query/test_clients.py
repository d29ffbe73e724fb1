"""`query` from Python's values, from stock Beam and from Beam YAML."""

import datetime
import textwrap
import uuid
from decimal import Decimal

import numpy as np
import pytest
from apache_beam.transforms.external_transform_provider import ExternalTransformProvider
from apache_beam.utils.timestamp import Timestamp
from apache_beam.yaml.yaml_transform import expand_pipeline

import tiebeam
from support import typed_rows

PREFIX = "beam:schematransform:tiebeam"
NOON = datetime.datetime(2031, 2, 3, 12, 0, 0, 1)
INDIA = datetime.timezone(datetime.timedelta(hours=5, minutes=30))

# A value, its type, and the same in SQL.
VALUES = [
    (True, "BOOLEAN", "true"),
    (-(2**31), "INTEGER", "-2147483648"),
    (np.int64(2**31), "BIGINT", "2147483648"),
    (2**100, "HUGEINT", str(2**100)),
    (np.float64(0.1), "DOUBLE", "0.1"),
    (float("-inf"), "DOUBLE", "'-inf'::DOUBLE"),
    (Decimal("-0.050"), "DECIMAL(3,3)", "-0.05"),
    (Decimal("1E+3"), "DECIMAL(4,0)", "1000"),
    ("5", "VARCHAR", "'5'"),
    ("", "VARCHAR", "''"),
    ("'; DROP $a --", "VARCHAR", "'''; DROP $a --'"),
    (b"\0\\\xff", "BLOB", "unhex('005cff')"),
    (NOON.date(), "DATE", "DATE '2031-02-03'"),
    (NOON, "TIMESTAMP", "TIMESTAMP '2031-02-03 12:00:00.000001'"),
    (NOON.replace(tzinfo=INDIA), "TIMESTAMP WITH TIME ZONE", "'2031-02-03 06:30:00.000001Z'"),
    (Timestamp(60), "TIMESTAMP WITH TIME ZONE", "to_timestamp(60)"),
    (NOON.time(), "TIME", "TIME '12:00:00.000001'"),
    (datetime.timedelta(days=2, seconds=5), "INTERVAL", "INTERVAL '2 days 5 seconds'"),
    (uuid.UUID(int=1), "UUID", "'00000000-0000-0000-0000-000000000001'"),
    ([1, None, 2**40], "BIGINT[]", "[1, NULL, 1099511627776]"),
    ((1, 0.5), "DOUBLE[]", "[1, 0.5]"),
    ([10, Decimal("0.25")], "DECIMAL(4,2)[]", "[10, 0.25]"),
    (["NULL", " it's, ]", "\\", ""], "VARCHAR[]", "['NULL', ' it''s, ]', '\\', '']"),
    ([[b"\\"], None, []], "BLOB[][]", "[[unhex('5c')], NULL, []]"),
]


def test_python_values_keep_their_types(runner):
    parameters = {f"v{i}": value for i, (value, _, _) in enumerate(VALUES)}
    parameters |= {"nothing": None, "empty": [], "day::DATE": "2031-02-03"}
    columns = [f"typeof($v{i}), $v{i} = {sql}" for i, (_, _, sql) in enumerate(VALUES)]
    columns += ["$nothing IS NULL, 'a' IN $empty, 1 IN $empty, $day + 1"]
    query = tiebeam.Query(f"SELECT {', '.join(columns)}", parameters=parameters)
    expected = [part for _, kind, _ in VALUES for part in (kind, True)]
    expected += [True, False, False, datetime.date(2031, 2, 4)]
    assert runner.run(lambda p: p | query).rows == [tuple(expected)]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (object(), "cannot be a value of type object"),
        ([1, "a"], "is a list that mixes INTEGER and VARCHAR"),
        ([2**60, 0.5], "is a list that mixes DOUBLE and INTEGER"),
        (Decimal("1E+38"), "needs 39 digits"),
        (Decimal("NaN"), "is not a finite Decimal"),
        ("a\0b", "holds a NUL character"),
    ],
)
def test_a_value_that_would_change_is_refused_by_name(runner, value, cause):
    with pytest.raises(tiebeam.TiebeamError, match=f"the parameter 'x' {cause}"):
        runner.pipeline() | tiebeam.Query("SELECT $x", parameters={"x": value})


def test_stock_python_gives_no_input_one_or_several(runner, service):
    provider = ExternalTransformProvider(service.address, urn_pattern=rf"^{PREFIX}:(\w+):v1$")

    def build(pipeline):
        names = pipeline | "None" >> provider.Query(sql="FROM (VALUES (1, 'pen')) AS t(id, name)")
        orders = typed_rows(pipeline, {"id": int, "qty": int}, [(1, 2), (1, 5), (2, 9)])
        sql = "SELECT name, sum(qty)::BIGINT AS qty FROM names JOIN orders USING (id) GROUP BY name"
        totals = {"names": names, "orders": orders} | "Several" >> provider.Query(sql=sql)
        sql = "SELECT name, qty * $n AS qty FROM input"
        return totals | "One" >> provider.Query(sql=sql, parameters={"n::INT": "3"})

    assert runner.run(build).rows == [("pen", 21)]


def test_beam_yaml_gives_no_input_one_or_several(runner, service):
    spec = f"""
        pipeline:
          transforms:
            - type: Query
              name: Names
              config: {{sql: "FROM (VALUES (1, 'pen')) AS t(id, name)"}}
            - type: Create
              config:
                elements: [{{id: 1, qty: 2}}, {{id: 1, qty: 5}}, {{id: 2, qty: 9}}]
            - type: Query
              name: Totals
              input: {{names: Names, orders: Create}}
              config:
                sql: SELECT name, max(qty) AS qty FROM names JOIN orders USING (id) GROUP BY name
            - type: Query
              name: Scaled
              input: Totals
              config:
                sql: SELECT name, qty * $n AS qty FROM input
                parameters: {{"n::INT": "3"}}
            - type: AssertEqual
              input: Scaled
              config:
                elements: [{{name: pen, qty: 15}}]
        providers:
          - type: remote
            config: {{address: "{service.address}"}}
            transforms: {{Query: "{PREFIX}:query:v1"}}
    """
    pipeline = runner.pipeline()
    expand_pipeline(pipeline, textwrap.dedent(spec))
    assert pipeline.run().wait_until_finish() == "DONE"
