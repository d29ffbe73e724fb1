"""`tiebeam query`."""

import json
import os
import subprocess

import pytest

import support


def rows_of(*words, **options):
    shown = support.cli("query", *words, "--format=jsonl", **options).stdout
    return [tuple(json.loads(line).values()) for line in shown.splitlines()]


@pytest.mark.parametrize("options", [[], ["num_partitions=300"]])
def test_it_prints_every_row_in_order(options):
    sql = "SELECT i * 7919 % 5000 AS n FROM range(5000) AS numbers(i) ORDER BY n DESC"
    assert rows_of(sql, *options) == [(n,) for n in reversed(range(5000))]


def test_the_default_is_a_table():
    lines = support.cli("query", "SELECT 'a' AS name, 12 AS n").stdout.splitlines()
    assert [line.split() for line in (lines[0], lines[-1])] == [["name", "n"], ["a", "12"]]


def test_a_join_logs_its_plan_only_when_asked():
    sql = "SELECT count(*) FROM range(99) AS a(i) JOIN range(99) AS b(i) USING (i)"
    words = ["query", sql, "broadcast_threshold_bytes=0"]
    assert support.cli(*words).stderr == ""
    assert "join plan" in support.cli(*words, env=os.environ | {"TIEBEAM_LOG_LEVEL": "info"}).stderr


def test_sql_may_begin_with_a_comment_or_come_from_standard_input():
    sql = "-- n = the answer\nSELECT $n + 1 AS n;\n"
    assert rows_of(sql, "parameters=n::INT=41") == [(42,)]
    assert rows_of("-", "parameters=n::INT=41", input=sql) == [(42,)]
    assert "not UTF-8 text" in support.cli("query", "-", input="SELECT 1\0", status=1).stderr


def test_explain_prints_the_plan_as_it_is():
    sql = "SELECT i % 7 AS k, count(*) AS n FROM range(100) AS numbers(i) GROUP BY k ORDER BY n"
    ((plan,),) = rows_of(sql, "--explain")
    assert plan.startswith("1. ")
    assert "\n " in plan
    assert support.cli("query", sql, "--explain").stdout == plan.rstrip("\n") + "\n"


def test_a_mistake_fails_with_its_cause():
    done = support.cli("query", "SELECT nam FROM (SELECT 1 AS name)", status=1)
    assert done.stdout == ""
    assert '"name"' in done.stderr
    assert "expected SQL" in support.cli("query", status=2).stderr
    assert "num_partitions" in support.cli("query", "SELECT 1", "partitions=2", status=1).stderr


def test_it_calls_nothing_that_writes(tmp_path):
    sql = f"FROM delta_vacuum('{tmp_path}', dry_run = false)"
    assert "delta_vacuum" in support.cli("query", sql, status=1).stderr


def test_it_stops_when_its_reader_does():
    command = [support.binary(), "query", "FROM range(1000000000000)", "--format=jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b'{"range":0}\n'
        process.stdout.close()
        assert process.stderr.read() == b""
