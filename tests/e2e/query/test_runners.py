"""The largest TPC plans, as Beam pipelines on the runner that --runner names."""

import pytest

import tiebeam
from e2e.query import compare, engines, tpc

JVM = pytest.mark.full("flink", "spark")


def run(runner, query, options):
    outcome = runner.run(lambda pipeline: pipeline | tiebeam.Query(query.sql, **options))
    found = engines.as_printed(outcome.rows)
    assert compare.difference(found, tpc.right_rows(query)) is None
    return outcome


@pytest.mark.portable
@pytest.mark.parametrize(
    ("suite", "number", "setting"),
    [
        ("tpch", 21, "shuffled"),
        ("tpcds", 14, "default"),
        pytest.param("tpcds", 23, "default", marks=JVM),
        pytest.param("tpcds", 64, "default", marks=JVM),
        *(pytest.param("tpcds", n, "shuffled", marks=pytest.mark.full) for n in (14, 23, 64)),
    ],
)
def test_a_large_plan(runner, suite, number, setting):
    run(runner, tpc.Query(suite, number, 0.1), engines.SETTINGS[setting])
