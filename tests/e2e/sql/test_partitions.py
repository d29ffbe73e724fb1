"""However a table is cut, each row is read once."""

import pytest

import support
from e2e.sql.helpers import in_ranges, preview, read, refusal

MIN, MAX = -(2**63), 2**63 - 1


@pytest.mark.parametrize(
    ("keys", "options", "partitions"),
    [
        ([1, 5, None, 9, None], {"num_partitions": 3}, 3),
        ([MIN, -1, 0, MAX], {"num_partitions": 4}, 4),
        ([MIN, -1, 0, MAX], {"num_partitions": 4, "lower_bound": MIN}, 4),
        ([MAX - 2, MAX - 1, MAX], {"num_partitions": 3}, 3),
        ([-5, 10, 20, 99], {"num_partitions": 2, "lower_bound": 10, "upper_bound": 20}, 2),
        ([1, 2, 3], {"num_partitions": 50, "lower_bound": 1, "upper_bound": 3}, 2),
        ([7, 7, 7, 7], {"num_partitions": 4}, 2),
        ([None], {"num_partitions": 4, "upper_bound": 5}, 1),
        ([], {"num_partitions": 4}, 1),
    ],
    ids=[
        "nulls",
        "limits",
        "full-width",
        "neighbours",
        "outside",
        "narrow",
        "equal",
        "null",
        "none",
    ],
)
def test_integer_ranges(runner, service, database, keys, options, partitions):
    rows = [(key,) for key in keys]
    table = database.table("k BIGINT", rows)
    found, sizes = read(
        runner,
        service,
        database,
        table=table,
        partition_column="k",
        **options,
        **in_ranges(database),
    )
    support.assert_same_rows(found, rows)
    assert sizes.count == partitions


def test_an_outlier_does_not_unbalance_the_primary_key(runner, service, database):
    rows = [(key,) for key in [*range(1, 1000), 10**12]]
    table = database.table("k BIGINT PRIMARY KEY", rows)
    found, sizes = read(
        runner, service, database, table=table, num_partitions=4, **in_ranges(database)
    )
    support.assert_same_rows(found, rows)
    assert (sizes.count, sizes.max) == (4, 250)


def test_text_is_cut_under_the_columns_collation(runner, service, database):
    collations = {"postgres": '"en-x-icu"', "sqlite": "NOCASE"}
    collation = collations.get(database.kind, "utf8mb4_general_ci")
    words = [a + b for a in "aAbBzZé_'\\" for b in ("", " ", "x", "X", "'; --")]
    rows = [(word,) for word in [*words, None]]
    table = database.table(f"w VARCHAR(20) COLLATE {collation}", rows)
    options = {"table": table, "partition_column": "w", "num_partitions": 9}
    found, sizes = read(runner, service, database, **options, **in_ranges(database))
    support.assert_same_rows(found, rows)
    assert sizes.count >= 7
    assert sizes.max <= 12


@pytest.mark.parametrize("stepped", [False, True])
@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("DECIMAL(6,2)", ["-9999.99", "-0.01", "0.50", "9999.99"]),
        ("DATE", ["1000-01-01", "1969-12-31", "2031-02-03", "9999-12-31"]),
        # The second does not exist in New York, where the clocks go forward that night.
        ("TIMESTAMP", ["2031-03-09 01:59:59.999999", "2031-03-09 02:30:00", "2031-03-09 03:00:00"]),
    ],
)
def test_other_types_keep_their_values(database, monkeypatch, column, values, stepped):
    monkeypatch.setenv("TZ", "America/New_York")
    if database.kind in ("mariadb", "mysql"):
        column = column.replace("TIMESTAMP", "DATETIME(6)")
    rows = [[value] for value in [*values, None]]
    options = {"lower_bound": values[0]} if stepped else {}
    table = database.table(f"k {column}", rows)
    found = preview(
        database,
        table=table,
        partition_column="k",
        num_partitions=3,
        **options,
        **in_ranges(database),
    )
    support.assert_same_rows(map(tuple, found), map(tuple, rows))


def test_a_query_is_cut_like_a_table(runner, service, database):
    table = database.table("k INT, v INT", [(i, i % 2) for i in range(40)])
    query = f"SELECT k + 1 AS n, 'x' AS s FROM {table} WHERE v = 1 -- odd ones\n;"
    options = {"query": query, "partition_column": "N", "num_partitions": 5, "columns": ["s"]}
    found, sizes = read(runner, service, database, **options, **in_ranges(database))
    assert found == [("x",)] * 20
    assert (sizes.count, sizes.max) == (5, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_partitions": 2}, "no primary key to split on; set 'partition_column'"),
        ({"partition_column": "kk"}, "did you mean 'k'"),
        ({"partition_column": "f"}, "cannot split on column 'f'"),
        ({"partition_column": "s", "lower_bound": "a"}, "split by quantiles"),
        ({"partition_column": "k", "lower_bound": "1 OR 1"}, "not a value of column 'k'"),
        ({"partition_column": "k", "lower_bound": 2, "upper_bound": 1}, "is above"),
        ({"query": "SELECT 1"}, "exactly one of"),
    ],
)
def test_bad_options_say_what_to_change(sqlite, options, message):
    assert message in refusal(sqlite.url, table=sqlite.table("k INT, f REAL, s TEXT"), **options)


def test_sqlite_decimals_that_are_stored_as_text_are_cut_as_numbers(runner, service, sqlite):
    table = sqlite.table("k DECIMAL_TEXT(4,0)", [(str(k),) for k in range(20)])
    options = {"partition_column": "k", "lower_bound": 0, "upper_bound": 20, "num_partitions": 4}
    found, sizes = read(runner, service, sqlite, snapshot=False, table=table, **options)
    assert sorted(found) == [(k,) for k in range(20)]
    assert (sizes.count, sizes.max) == (4, 5)
