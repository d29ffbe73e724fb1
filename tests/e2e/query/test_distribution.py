"""What runs in many tasks, how even they are, and what the plan says of the rest."""

import pytest

import tiebeam
from e2e.query import engines, plans

SPREAD = {
    "join": "FROM t p FULL JOIN t q USING (n)",
    "null-safe join": "FROM t p JOIN t q ON p.k IS NOT DISTINCT FROM q.n",
    "join with a further condition": "FROM t p LEFT JOIN t q ON p.n = q.k AND p.word < q.word",
    "asof join": "FROM t p ASOF JOIN t q ON p.k = q.k AND p.n > q.n",
    "range join": "FROM t p JOIN t q ON p.n BETWEEN q.n AND q.n + q.k",
    "not in": "FROM t WHERE n NOT IN (SELECT k FROM t)",
    "correlated": "FROM t p WHERE n > (SELECT avg(n) FROM t WHERE k = p.k)",
    "total": "SELECT avg(n), max(word) FROM t",
    "groups": "SELECT k, median(n), mode(word), count(DISTINCT n) FROM t GROUP BY k",
    "distinct total": "SELECT count(DISTINCT n), count(DISTINCT word) FROM t",
    "distinct": "SELECT DISTINCT word FROM t",
    "distinct on": "SELECT DISTINCT ON (k) * FROM t ORDER BY n",
    "set operations": "FROM t UNION FROM t EXCEPT ALL (FROM t INTERSECT FROM t WHERE k = 2)",
    "grouping sets": "SELECT k, sum(n) FROM t GROUP BY CUBE (k, n % 2)",
    "window": "SELECT lag(n) OVER (PARTITION BY k ORDER BY n) FROM t",
    "top of each": "FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY n) <= 3",
    "top": "FROM t ORDER BY word LIMIT 5",
}


def over(numbers, sql):
    return f"CREATE VIEW t AS FROM {numbers}; {sql}"


@pytest.mark.parametrize("name", SPREAD)
def test_no_task_gets_the_whole_table(runner, numbers, name):
    query = tiebeam.Query(over(numbers, SPREAD[name]), **engines.SHUFFLED)
    outcome = runner.run(lambda pipeline: pipeline | query)
    assert outcome.rows
    assert plans.most_gathered(outcome) <= 100


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT sum(k) OVER (ORDER BY n) FROM t", "window"),
        (
            "WITH RECURSIVE r(i) AS (SELECT 0 UNION SELECT k + 1 FROM r JOIN t ON n = i) FROM r",
            "recurs",
        ),
    ],
)
def test_what_cannot_be_split_is_gathered_and_the_plan_says_why(runner, numbers, sql, reason):
    steps = plans.steps_of(over(numbers, sql))
    assert any(s.kind == "gather" and reason in s.text.partition("in one task:")[2] for s in steps)
    assert plans.tables_in_one_task(steps)
    outcome = runner.run(lambda pipeline: pipeline | tiebeam.Query(over(numbers, sql)))
    assert plans.most_gathered(outcome) >= 900


def test_explaining_reads_no_rows(runner, numbers):
    sql = f"SELECT error(word) FROM {numbers}"
    outcome = runner.run(lambda pipeline: pipeline | tiebeam.Query(sql, explain=True))
    ((plan,),) = outcome.rows
    assert [step.kind for step in plans.parse(plan)] == ["read", "compute"]
    assert outcome.counter("rows_read") == 0


@pytest.mark.parametrize(
    ("join", "count"),
    [
        ("hot JOIN even USING (k)", 70_000 + 3000),
        ("even FULL JOIN hot USING (k)", 100_000 + 6999),
        ("hot LEFT JOIN even ON hot.k IS NOT DISTINCT FROM even.k", 100_000),
        ("hot LEFT JOIN even ON hot.k = even.k AND v < w", 100_000),
        ("hot WHERE NOT EXISTS (FROM even WHERE even.k = hot.k)", 27_000),
    ],
)
def test_a_key_with_70_percent_of_the_rows_leaves_the_tasks_even(runner, join, count):
    def table(pipeline, name, size, *fields):
        rows = pipeline | name >> tiebeam.GenerateSequence(end=size)
        return rows | f"{name} fields" >> tiebeam.Select(list(fields))

    def build(pipeline):
        key = "CASE WHEN value % 10 < 7 THEN 0 ELSE value END AS k"
        tables = {
            "hot": table(pipeline, "hot", 100_000, key, "value AS v"),
            "even": table(pipeline, "even", 10_000, "value AS k", "value * 9 AS w"),
        }
        sql = f"SELECT count(*), max(hash(*COLUMNS(*))) > 0 FROM {join}"
        return tables | tiebeam.Query(sql, num_partitions=16, broadcast_threshold_bytes=0)

    outcome = runner.run(build)
    assert outcome.rows == [(count, True)]
    # The second is for a join that DuckDB computes.
    (tasks,) = outcome.distributions("join_task_rows") + outcome.distributions("query_task_rows")
    assert tasks.count >= 14
    assert tasks.max <= 1.2 * tasks.mean
