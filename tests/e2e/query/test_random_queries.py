"""Random queries give plain DuckDB's rows. TIEBEAM_QUERY_SEEDS=START:END chooses other seeds."""

import functools
import os

import pytest

import tiebeam
from e2e.query import compare, engines, random_queries, random_tables

QUERIES_PER_DATA_SET = 20


def seeds(in_ci, in_full):
    if chosen := os.environ.get("TIEBEAM_QUERY_SEEDS"):
        return range(*map(int, chosen.split(":")))
    later = (pytest.param(seed, marks=pytest.mark.full) for seed in range(in_ci, in_full))
    return [*range(in_ci), *later]


@pytest.fixture(scope="module")
def tables_for(tmp_path_factory):
    write = functools.cache(lambda n: random_tables.write(n, tmp_path_factory.mktemp("random")))
    return lambda seed: write(seed // QUERIES_PER_DATA_SET)


def right_rows(sql):
    """None if DuckDB refuses the query, or gives other rows without its optimiser."""
    with engines.connect() as database:
        try:
            rows = engines.ask_duckdb(database, sql).rows
            database.execute("PRAGMA disable_optimizer")
            plain = engines.ask_duckdb(database, sql.rpartition(";")[2]).rows
        except engines.QueryError:
            return None
    return None if compare.difference(plain, rows) else rows


def answerable(seed, tables):
    for attempt in range(5):
        relation = random_queries.generate(f"{seed}.{attempt}")
        if (rows := right_rows(engines.with_views(relation.sql, tables))) is not None:
            return relation, rows
    pytest.fail("DuckDB answers none of this seed's queries")


def innermost_fault(relation, rows, tables, options, in_parts):
    fault = compare.fault_in(engines.with_views(relation.sql, tables, in_parts), rows, options)
    for inner in relation.inputs if fault else ():
        its_rows = right_rows(engines.with_views(inner.sql, tables))
        if its_rows is None:
            continue
        if smaller := innermost_fault(inner, its_rows, tables, options, in_parts):
            return smaller
    return fault


@pytest.mark.parametrize("seed", seeds(40, 1500))
def test_a_random_query(tables_for, seed):
    tables = tables_for(seed)
    relation, rows = answerable(seed, tables)
    for turn, options in enumerate(engines.SETTINGS.values(), seed):
        if fault := innermost_fault(relation, rows, tables, options, in_parts=turn % 2 == 0):
            pytest.fail(fault, pytrace=False)


@pytest.mark.portable
@pytest.mark.full("prism", "flink", "spark")
@pytest.mark.parametrize("seed", seeds(4, 40))
def test_a_random_query_over_collections(runner, tables_for, seed):
    """A table that the query names twice is then one collection with two readers."""
    tables = tables_for(seed)
    relation, rows = answerable(f"collections {seed}", tables)
    options = engines.SHUFFLED if seed % 4 == 0 else {}

    def build(pipeline):
        inputs = {
            name: pipeline | name >> tiebeam.ReadParquet(path)
            for name, path in tables.items()
            if engines.mentions(relation.sql, name)
        }
        return inputs | tiebeam.Query(relation.sql, **options)

    print(relation.sql)
    assert compare.difference(engines.as_printed(runner.run(build).rows), rows) is None
