"""tiebeam.explain."""

import re

import apache_beam as beam

import tiebeam


def totals(pipeline, orders):
    rows = pipeline | tiebeam.ReadCsv(orders)
    return rows | tiebeam.Aggregate(group_by="item", fields=["sum(qty) AS qty"])


def test_explain_gives_what_the_manual_shows(runner, orders, shown):
    pipeline = runner.pipeline()
    totals(pipeline, orders) | beam.Map(print)
    assert [block.code for block in shown] == [tiebeam.explain(pipeline) + "\n"]


def test_the_pipeline_may_then_read_more_columns(runner, orders):
    def build(pipeline):
        rows = pipeline | tiebeam.ReadCsv(orders) | tiebeam.Distinct()
        rows | tiebeam.Select(["id"])
        tiebeam.explain(pipeline)
        return rows | tiebeam.Filter("id = 2")

    assert runner.run(build).rows == [(2, "ink", 12, 2)]


def test_a_step_that_waits_for_its_own_stage_begins_another(runner):
    pipeline = runner.pipeline()
    numbers = pipeline | beam.Impulse() | "Make" >> beam.Map(len)
    numbers | "Use" >> beam.Map(lambda n, _: n, beam.pvalue.AsList(numbers))
    assert tiebeam.explain(pipeline).splitlines() == [
        "1. stage",
        "     Make",
        "2. stage from 1; side input from 1",
        "     Use",
        "2 stages, 0 exchanges",
    ]


def test_it_shows_the_exchanges_that_the_optimizer_leaves(runner, orders):
    pipeline = runner.pipeline()
    left, right = (pipeline | side >> tiebeam.ReadCsv(orders) for side in ("Left", "Right"))
    joined = {"left": left, "right": right} | tiebeam.Join(
        on="id", strategy="shuffle", right_suffix="2"
    )
    joined | tiebeam.Aggregate(group_by="id", fields=["count(*) AS n"])
    groupings = re.findall(r"group exchange.*\n +(.*)", tiebeam.explain(pipeline))
    assert groupings == ["Join/Shuffle"]
