"""SQL as long as programs write it, which must not run into DuckDB's limits in a task."""

import pytest

from e2e.query.engines import SHUFFLED, QueryError, tiebeam_rows


def test_a_union_of_many_constants():
    selects = " UNION ALL ".join(f"SELECT {number} AS n" for number in range(400))
    assert tiebeam_rows(f"SELECT count(*), sum(n) FROM ({selects})") == [[400, sum(range(400))]]


def test_many_partial_aggregates():
    averages = ", ".join(f"avg(i + {number})" for number in range(1000))
    rows = tiebeam_rows(f"SELECT {averages} FROM range(3) t(i)", **SHUFFLED)
    assert rows == [list(range(1, 1001))]


def test_a_step_that_is_too_long_is_refused_when_it_is_planned():
    windows = ", ".join(f"count(*) OVER (PARTITION BY i % {number})" for number in range(2, 500))
    with pytest.raises(QueryError, match=r"over 900 operators\. Split the query in two"):
        tiebeam_rows(f"SELECT {windows} FROM range(3) t(i)", "--explain")


def test_a_deep_expression():
    terms = " || ".join(f"(i + {number})" for number in range(150))
    digits = "".join(map(str, range(150)))
    assert tiebeam_rows(f"SELECT {terms} FROM range(1) t(i)") == [[digits]]
