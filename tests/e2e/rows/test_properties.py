"""Seeded random expressions, filters and aggregates, each checked against DuckDB.

TIEBEAM_TEST_SEEDS=1,2,3 tries other seeds.
"""

import os
import random

import duckdb
import pytest

import tiebeam
from e2e.rows.random_sql import GRAMMAR, Table, expression
from support import assert_same_rows, duckdb_rows

SEEDS = [int(seed) for seed in os.environ.get("TIEBEAM_TEST_SEEDS", "1").split(",")]
KINDS = [kind for kind in GRAMMAR if kind != "small"]

pytestmark = pytest.mark.parametrize("seed", SEEDS)


def assert_all_agree(texts, actuals, expecteds, digits):
    """Reports every SQL text whose rows differ, not only the first."""
    found = []
    for sql, actual, expected in zip(texts, actuals, expecteds, strict=True):
        try:
            assert_same_rows(actual, expected, digits)
        except AssertionError as error:
            found.append(f"{sql}\n{str(error)[:600]}")
    assert not found, "\n\n".join(found)


def duckdb_answers(table, queries):
    rows = f"CREATE TABLE t AS {table.sql()}"
    return [duckdb_rows(f"{rows}; {query}") for query in queries]


def columns_with_ids(rows):
    return [[(row[0], row[i]) for row in rows] for i in range(1, len(rows[0]))]


def test_expressions_agree_with_duckdb(runner, seed):
    rng = random.Random(seed)
    table = Table(seed, 60)
    expressions = [expression(rng, rng.choice(KINDS), rng.randint(1, 4)) for _ in range(800)]
    fields = ["id", *(f"{sql} AS e{i}" for i, sql in enumerate(expressions))]

    actual = runner.run(
        lambda p: table.pcollection(p) | tiebeam.Transform("select", fields=fields)
    ).rows

    [expected] = duckdb_answers(table, [f"SELECT {', '.join(fields)} FROM t"])
    assert len(actual) == 60
    assert_all_agree(expressions, columns_with_ids(actual), columns_with_ids(expected), 15)


def test_filters_agree_with_duckdb(runner, seed):
    rng = random.Random(seed)
    table = Table(seed, 60)
    conditions = [
        " AND ".join(expression(rng, "bool", 2) for _ in range(rng.randint(1, 2)))
        for _ in range(12)
    ]

    def build(pipeline):
        rows = table.pcollection(pipeline)
        return {
            f"f{i}": rows | f"Filter {i}" >> tiebeam.Transform("filter", keep=keep)
            for i, keep in enumerate(conditions)
        }

    actual = runner.run(build).rows.values()
    expected = duckdb_answers(table, [f"SELECT * FROM t WHERE {keep}" for keep in conditions])
    assert_all_agree(conditions, actual, expected, 17)


def random_aggregate(rng):
    function, kinds = rng.choice(
        [
            ("count", KINDS),
            ("min", KINDS),
            ("max", KINDS),
            ("sum", ["small", "money"]),
            ("avg", ["small", "money"]),
            ("bool_and", ["bool"]),
            ("bool_or", ["bool"]),
        ]
    )
    call = f"{function}({rng.choice(['', '', 'DISTINCT '])}{expression(rng, rng.choice(kinds), 1)})"
    if rng.random() < 0.2:
        call += f" FILTER (WHERE {expression(rng, 'bool', 1)})"
    return rng.choice([call, call, f"CASE WHEN count(*) > 2 THEN {call} END"])


def test_aggregates_that_spill_agree_with_duckdb(runner, seed):
    columns = [f"(value * {7919 + seed}) % 9001 AS k", "'v' || value % 20011 AS s", "value AS n"]
    fields = ["count(DISTINCT s) AS a", "sum(DISTINCT n % 1000) AS b", "max(s) AS c", "count(*)"]
    keys = ["k", "k % 2"]

    def build(pipeline):
        rows = pipeline | tiebeam.GenerateSequence(end=40_000) | tiebeam.Select(columns)
        small = {"num_partitions": 3, "memory_limit_bytes": 30_000}
        return {
            f"a{i}": rows
            | f"By {i}" >> tiebeam.Aggregate(group_by=f"{key} AS k", fields=fields, **small)
            for i, key in enumerate(keys)
        }

    table = f"(SELECT {', '.join(columns)} FROM range(40000) t(value))"
    for key, rows in zip(keys, runner.run(build).rows.values(), strict=True):
        query = f"SELECT {key}, {', '.join(fields)} FROM {table} GROUP BY 1 ORDER BY 1"
        assert sorted(rows) == duckdb.sql(query).fetchall()


def test_aggregates_agree_with_duckdb(runner, seed):
    rng = random.Random(seed)
    table = Table(seed, 300)
    fixed = ["count(*)", "sum(medium)", "avg(large)", "sum(abs(ratio))", "sum(price) - min(rate)"]
    jobs = []
    for key_count in [0, 1, 1, 1, 2, 2, 3, 3]:
        keys = [expression(rng, rng.choice(KINDS), rng.randint(0, 1)) for _ in range(key_count)]
        calls = [*fixed, *(random_aggregate(rng) for _ in range(25))]
        jobs.append(
            {
                "group_by": [f"{key} AS k{i}" for i, key in enumerate(keys)],
                "fields": [f"{call} AS a{i}" for i, call in enumerate(calls)],
                "memory_limit_bytes": rng.choice([1, 1 << 20]),
                "num_partitions": rng.choice([1, 5]),
            }
        )

    def build(pipeline):
        rows = table.pcollection(pipeline)
        return {
            f"a{i}": rows | f"Aggregate {i}" >> tiebeam.Transform("aggregate", **job)
            for i, job in enumerate(jobs)
        }

    actual = runner.run(build).rows.values()
    queries = [
        f"SELECT {', '.join(job['group_by'] + job['fields'])} FROM t GROUP BY "
        + (", ".join(f"k{i}" for i in range(len(job["group_by"]))) or "()")
        for job in jobs
    ]
    expected = duckdb_answers(table, queries)
    assert_all_agree(queries, actual, expected, 9)
