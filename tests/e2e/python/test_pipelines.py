"""Tiebeam's transforms among Beam's own."""

import apache_beam as beam
import pytest
from apache_beam.portability import common_urns
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import tiebeam
from support import assert_same_rows, duckdb_rows, typed_rows

READING_URN = common_urns.sdf_components.PROCESS_SIZED_ELEMENTS_AND_RESTRICTIONS.urn


def steps_fused_with_the_read(pipeline):
    """The top-level labels of all that FnApiRunner puts in the stage that reads the rows."""
    _, stages = FnApiRunner().create_stages(pipeline.to_runner_api())
    (stage,) = (s for s in stages if any(t.spec.urn == READING_URN for t in s.transforms))
    return {transform.unique_name.split("/")[0] for transform in stage.transforms}


def test_read_filter_and_select_fuse_into_one_stage(runner, orders):
    pipeline = runner.pipeline()
    (
        pipeline
        | tiebeam.ReadCsv(orders)
        | tiebeam.Filter("qty > 1")
        | tiebeam.Select("price * qty AS total")
        | "InPython" >> beam.Map(str)
    )
    fused = steps_fused_with_the_read(pipeline)
    assert fused >= {"ReadCsv", "Filter", "Select"}
    assert "InPython" not in fused


@pytest.mark.portable
@pytest.mark.full("flink", "spark")
def test_python_pardos_before_and_after(runner):
    def build(pipeline):
        return (
            pipeline
            | beam.Create(range(10))
            | beam.Map(lambda n: beam.Row(n=int(n), word=str("x" * n)))
            | tiebeam.Filter("n % 3 = 0")
            | beam.Map(lambda row: beam.Row(n=int(row.n), size=int(len(row.word))))  # noqa: RUF046
            | tiebeam.Select("n + size AS twice")
            | beam.Map(lambda row: row.twice + 1)
        )

    assert sorted(runner.run(build).rows) == [1, 7, 13, 19]


@pytest.mark.portable
@pytest.mark.full("flink", "spark")
def test_read_filter_join_aggregate_and_write(runner, orders, tmp_path):
    def build(pipeline):
        sold = pipeline | tiebeam.ReadCsv(orders) | tiebeam.Filter("price IS NOT NULL")
        shelves = typed_rows(pipeline, {"item": str, "shelf": str}, [("pen", "A"), ("ink", "B")])
        return (
            {"left": sold, "right": shelves}
            | tiebeam.Join(on="item")
            | tiebeam.Aggregate(group_by="shelf", fields=["sum(qty) AS qty", "count(*) AS n"])
            | tiebeam.WriteCsv(tmp_path / "out" / "totals")
        )

    runner.run(build)
    written = duckdb_rows("SELECT * FROM read_csv(?)", tmp_path / "out" / "totals*")
    assert_same_rows(written, [("A", 11, 2), ("B", 2, 1)])


def test_one_transform_object_can_be_applied_twice(runner):
    positive = tiebeam.Filter("n > 0")

    def build(pipeline):
        return {
            "ints": typed_rows(pipeline, {"n": int}, [(1,), (-1,)]) | "a" >> positive,
            "floats": typed_rows(pipeline, {"n": float}, [(2.5,), (-1.0,)]) | "b" >> positive,
        }

    assert runner.run(build).rows == {"ints": [(1,)], "floats": [(2.5,)]}


def test_several_outputs_come_as_a_dict(runner):
    def build(pipeline):
        rows = typed_rows(pipeline, {"a": int}, [(2**62,), (3,)])
        return rows | tiebeam.Select("a * 2 AS b", error_handling={"output": "bad"})

    rows = runner.run(build).rows
    assert rows["output"] == [(6,)]
    assert "overflow" in str(rows["bad"])


def test_an_option_given_as_an_iterator_lasts_for_a_second_use(runner):
    count = tiebeam.Aggregate(group_by=iter(["k"]), fields="count(*) AS n")

    def build(pipeline):
        rows = typed_rows(pipeline, {"k": str}, [("a",), ("a",)])
        return {use: rows | use >> count for use in ("first", "second")}

    assert runner.run(build).rows == {"first": [("a", 2)], "second": [("a", 2)]}


def test_a_decimal_column_brings_no_warnings_from_beam(runner, caplog):
    def build(pipeline):
        cents = tiebeam.Select("CAST(n AS DECIMAL(9,2)) AS price")
        return typed_rows(pipeline, {"n": int}, [(3,)]) | cents | beam.Map(lambda r: str(r.price))

    assert runner.run(build).rows == ["3.00"]
    assert "fixed_decimal" not in caplog.text
