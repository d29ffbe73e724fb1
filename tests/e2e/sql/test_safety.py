"""Passwords stay secret, names stay names, and a read changes nothing."""

import dataclasses
import re
import sqlite3
import urllib.parse

import pytest

import support
from e2e.sql.helpers import preview, refusal
from runners.databases import PASSWORD, USER
from runners.processes import free_port


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_an_unreachable_server_is_named_without_its_password(scheme):
    address = f"127.0.0.1:{free_port()}"
    message = refusal(f"{scheme}://me:hunter2@{address}/db", table="t")
    assert f"at {address}: cannot connect" in message
    assert "hunter2" not in message


@pytest.mark.parametrize("name", ["postgres", "mariadb"])
def test_a_wrong_password_is_not_repeated(request, name):
    message = refusal(request.getfixturevalue(name).url, table="t", password="hunter2")
    assert re.search("authentication failed|Access denied", message)
    assert "hunter2" not in message
    assert PASSWORD not in message


@pytest.mark.parametrize("host", ["", "localhost", "127.0.0.1"])
def test_mysql_uses_the_socket_that_the_url_names_whatever_its_host(mariadb, host):
    [(socket,)] = mariadb.execute("SELECT @@socket")
    port = urllib.parse.urlsplit(mariadb.url).port
    url = f"mysql://{USER}:{PASSWORD}@{host}:{port}/tests?unix_socket={socket}"
    # The server resolves no names, so only a socket's client is from localhost.
    rows = preview(dataclasses.replace(mariadb, url=url), query="SELECT CURRENT_USER() AS who")
    assert rows == [[f"{USER}@localhost"]]


def test_a_reference_keeps_the_password_out_of_the_pipeline(runner, postgres):
    url = postgres.url.replace(f":{PASSWORD}", "")
    with support.serve(env={"DB_PASSWORD": PASSWORD, "TIEBEAM_LOG_LEVEL": "debug"}) as server:

        def build(p):
            options = {"url": url, "password": "env:DB_PASSWORD", "query": "SELECT 1 AS n"}
            rows = p | server.transform("read_sql", **options)
            assert PASSWORD.encode() not in p.to_runner_api().SerializeToString()
            return rows

        assert runner.run(build).rows == [(1,)]
        assert PASSWORD not in server.log()


def test_a_password_in_the_url_is_not_displayed(runner, service, postgres):
    pipeline = runner.pipeline()
    pipeline | "read_sql" >> service.transform("read_sql", url=postgres.url, query="SELECT 1 AS n")
    transforms = pipeline.to_runner_api().components.transforms.values()
    assert PASSWORD not in str([(t.unique_name, t.display_data) for t in transforms])
    for form in ("tree", "dot", "json"):
        options = [f"url={postgres.url}", "query=SELECT 1 AS n", f"--format={form}"]
        assert PASSWORD not in support.cli("expand", "read_sql", *options).stdout


def test_hostile_names_are_only_names(runner, service, database):
    quote = "`" if database.kind in ("mariadb", "mysql") else '"'
    victim = database.table("k INT")
    table, column = f'x"`; DROP TABLE {victim}; --', 'order `"id'
    quoted = [quote + name.replace(quote, quote * 2) + quote for name in (table, column)]
    database.execute(f"CREATE TABLE {quoted[0]} ({quoted[1]} INT PRIMARY KEY, class TEXT)")
    database.execute(f"INSERT INTO {quoted[0]} VALUES (1, 'a'), (2, 'b')")

    runner.run(
        lambda p: (
            p
            | "read_sql"
            >> service.transform("read_sql", url=database.url, table=table, num_partitions=2)
            | "select" >> service.transform("select", fields=["order_id + 2 AS order_id", "class_"])
            | "filter" >> service.transform("filter", keep="order_id <= 4")
            | "write_sql" >> service.transform("write_sql", url=database.url, table=table)
        )
    )
    rows = database.execute(f"SELECT * FROM {quoted[0]} ORDER BY 1")
    assert rows == [(1, "a"), (2, "b"), (3, "a"), (4, "b")]
    assert database.execute(f"SELECT count(*) FROM {victim}") == [(0,)]


def test_a_query_cannot_change_data(database):
    table = database.table("k INT", [(1,)])
    refusal(database.url, query=f"SELECT 1) AS a; DELETE FROM {table}; SELECT * FROM (SELECT 1")
    refusal(database.url, query=f"DELETE FROM {table} RETURNING k")
    assert preview(database, table=table) == [[1]]


def test_a_changed_table_fails_the_job(runner, service, database):
    table = database.table("k INT")

    def build(p):
        rows = p | "read_sql" >> service.transform("read_sql", url=database.url, table=table)
        database.execute(f"ALTER TABLE {table} ADD COLUMN added TEXT")
        return rows

    with pytest.raises(Exception, match=r"columns have changed .* added STRING"):
        runner.run(build)


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    path = tmp_path / "absent.db"
    assert f"SQLite file {path}: cannot connect" in refusal(f"sqlite:///{path}", table="t")
    assert not path.exists()


def test_a_relative_sqlite_file_is_resolved_at_expansion(runner, tmp_path):
    sqlite3.connect(tmp_path / "a.db").executescript("CREATE TABLE t AS SELECT 5 AS n")
    with support.serve(cwd=tmp_path) as server:

        def build(p):
            rows = p | server.transform("read_sql", url="sqlite:///a.db", table="t")
            assert bytes(tmp_path / "a.db") in p.to_runner_api().SerializeToString()
            return rows

        assert runner.run(build).rows == [(5,)]
