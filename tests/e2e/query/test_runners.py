"""The largest TPC plans, as Beam pipelines on the runner that --runner names."""

import pytest

import tiebeam
from e2e.query import compare, engines, plans, tpc

JVM = pytest.mark.full("flink", "spark")


@pytest.mark.portable
@pytest.mark.parametrize(
    ("suite", "number", "scale", "setting"),
    [
        ("tpcds", 14, 0.1, "default"),
        pytest.param("tpch", 21, 0.1, "shuffled", marks=JVM),
        pytest.param("tpcds", 23, 0.1, "default", marks=JVM),
        pytest.param("tpcds", 64, 0.1, "default", marks=JVM),
        pytest.param("tpcds", 14, 0.1, "shuffled", marks=pytest.mark.full),
        pytest.param("tpcds", 23, 0.1, "shuffled", marks=pytest.mark.full),
        # At the smaller scale it gives no rows.
        pytest.param("tpcds", 64, 1, "shuffled", marks=pytest.mark.full),
    ],
)
def test_a_large_plan(runner, suite, number, scale, setting):
    query = tpc.Query(suite, number, scale)
    outcome = runner.run(lambda p: p | tiebeam.Query(query.sql, **engines.SETTINGS[setting]))
    assert compare.difference(engines.as_printed(outcome.rows), tpc.right_rows(query)) is None
    # The smallest fact table has over 70,000 rows at scale 1.
    assert plans.most_gathered(outcome) < 70_000 * scale
