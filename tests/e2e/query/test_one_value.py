"""What is the same in every task of a run: the time zone, the time, and a CTE's random numbers."""

import time

import pytest

import support
import tiebeam
from e2e.query import engines

ZONED = """
    SELECT to_timestamp(min(n))::TEXT, hour(to_timestamp(min(n))) FROM {}
    GROUP BY k HAVING k = 0"""
# A call before a shuffle, one after it, and one in another branch.
TIMES = """
    SELECT DISTINCT epoch_us(unnest([early, now(), current_timestamp, (SELECT now())])) AS micros
    FROM (SELECT k, max(now() + to_seconds(n - n)) AS early FROM {} GROUP BY k)"""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("1970-01-01 00:00:00+00", 0)),
        ({"time_zone": "Asia/Kolkata"}, ("1970-01-01 05:30:00+05:30", 5)),
    ],
)
def test_the_machines_time_zone_changes_nothing(runner, numbers, options, expected):
    with support.serve(env={"TZ": "Pacific/Auckland"}) as service:
        query = service.transform("query", sql=ZONED.format(numbers), **options)
        assert runner.run(lambda pipeline: pipeline | query).rows == [expected]


def test_the_machines_locale_does_not_choose_the_calendar(numbers):
    sql = f"SELECT year(to_timestamp(max(n))) FROM {numbers}"
    assert engines.tiebeam_rows(sql, env={"LC_ALL": "th_TH.UTF-8"}) == [[1970]]


def test_now_has_one_value_for_each_run_of_a_saved_expansion(runner, numbers, tmp_path):
    words = ["query", f"sql={TIMES.format(numbers)}", "num_partitions=7", "--format=pb"]
    (tmp_path / "saved.pb").write_bytes(support.cli("expand", *words, text=False).stdout)
    for _ in range(2):
        before = time.time_ns() // 1_000_000
        ((micros,),) = runner.run(lambda p: p | tiebeam.Precompiled(tmp_path / "saved.pb")).rows
        assert before <= micros // 1000 <= time.time_ns() // 1_000_000


def test_the_date_and_local_time_follow_from_now(numbers):
    sql = f"""SELECT DISTINCT today() = now()::DATE, current_date = now()::DATE,
                  localtimestamp = now()::TIMESTAMP, transaction_timestamp() = early,
                  current_time = now()::TIMETZ
              FROM (SELECT max(now() + to_seconds(n - n)) AS early FROM {numbers} GROUP BY k)"""
    assert engines.tiebeam_rows(sql, time_zone="Pacific/Kiritimati") == [[True] * 5]


def test_a_random_cte_has_one_value_for_all_its_readers(runner, numbers):
    sql = f"""
        WITH drawn AS (SELECT n, k, random() AS x FROM {numbers})
        SELECT count(*), count(DISTINCT p.x), (SELECT max(x) FROM drawn) = max(q.x)
        FROM drawn p JOIN drawn q USING (n, x)"""
    rows = runner.run(lambda p: p | tiebeam.Query(sql, **engines.SHUFFLED)).rows
    assert rows == [(1000, 1000, True)]
