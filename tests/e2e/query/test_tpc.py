"""Every query of TPC-H and TPC-DS, in one process. For one: `-k 'tpcds-64-shuffled'`."""

import pytest

from e2e.query import compare, engines, plans, tpc

SCALES = [pytest.param(0.1, id="small"), pytest.param(1, id="large", marks=pytest.mark.full)]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("setting", engines.SETTINGS)
@pytest.mark.parametrize(("suite", "number"), tpc.QUERIES)
def test_the_rows_are_duckdbs(suite, number, setting, scale):
    query = tpc.Query(suite, number, scale)
    if fault := compare.fault_in(query.sql, tpc.right_rows(query), engines.SETTINGS[setting]):
        pytest.fail(fault, pytrace=False)


@pytest.mark.parametrize(
    ("suite", "scale", "least"),
    [("tpch", 0.1, 22), ("tpcds", 0.1, 78), pytest.param("tpcds", 1, 99, marks=pytest.mark.full)],
)
def test_most_queries_give_rows(suite, scale, least):
    answers = [tpc.right_rows(tpc.Query(s, n, scale)) for s, n in tpc.QUERIES if s == suite]
    with_values = [rows for rows in answers if any(v is not None for row in rows for v in row)]
    assert len(with_values) >= least


@pytest.mark.parametrize("setting", [pytest.param("default", marks=pytest.mark.full), "shuffled"])
@pytest.mark.parametrize(("suite", "number"), tpc.QUERIES)
def test_no_task_gathers_a_fact_table(suite, number, setting):
    steps = plans.steps_of(tpc.Query(suite, number, 0.1).sql, **engines.SETTINGS[setting])
    assert not plans.tables_in_one_task(steps) & set(tpc.FACT_TABLES[suite])
