"""TLS, several hosts, and servers that fall silent or end a statement."""

import concurrent.futures
import dataclasses
import re

import pytest

from e2e.sql.helpers import eventually, preview, refusal, write
from runners.processes import free_port, output_of


def with_settings(database, settings):
    return dataclasses.replace(database, url=f"{database.url}?{settings}")


@pytest.fixture
def authority(mysql):
    return mysql.execute("SELECT @@datadir")[0][0] + "ca.pem"


@pytest.mark.parametrize(
    "settings",
    ["", "ssl-mode=preferred", "ssl-mode=REQUIRED", "ssl_mode=VERIFY_CA&ssl-ca={authority}"],
)
def test_a_mysql_that_takes_only_tls_is_reached(mysql, authority, settings):
    secured = with_settings(mysql, settings.format(authority=authority))
    assert preview(secured, query="SELECT @@require_secure_transport AS only_tls") == [[1]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("ssl-mode=DISABLED", "insecure transport are prohibited"),
        ("ssl-mode=VERIFY_CA&ssl_ca={stranger}", "(?i)certificate"),
        # The certificate that MySQL makes names no host.
        ("ssl-mode=VERIFY_IDENTITY&ssl_ca={authority}", "(?i)certificate|hostname"),
        ("ssl_ca={authority}", "(?i)certificate|hostname"),
        ("ssl=true", "(?i)certificate"),
        ("ssl-mode=VERIFY_CA", "needs ssl_ca"),
        ("ssl-mode=DISABLED&ssl=true", "need ssl-mode=REQUIRED"),
        ("ssl-mode=on", "ssl-mode is DISABLED, PREFERRED"),
    ],
)
def test_what_a_mode_must_refuse(mysql, authority, tmp_path, settings, message):
    stranger = tmp_path / "other.pem"
    if "stranger" in settings:
        files = ["-keyout", tmp_path / "key.pem", "-out", stranger]
        output_of(
            "openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=x", *files
        )
    url = f"{mysql.url}?{settings.format(authority=authority, stranger=stranger)}"
    assert re.search(message, refusal(url, query="SELECT 1 AS n"))


@pytest.mark.parametrize("settings", ["ssl-mode=REQUIRED", "ssl=true"])
def test_required_tls_never_falls_back(mariadb, settings):
    assert re.search("TLS|SSL", refusal(f"{mariadb.url}?{settings}", query="SELECT 1 AS n"))


def test_postgres_tries_each_host(postgres):
    closed = [f"127.0.0.1:{free_port()}" for _ in range(2)]
    url = postgres.url.replace("@", f"@{closed[0]},") + "?target_session_attrs=read-write"
    assert preview(dataclasses.replace(postgres, url=url), query="SELECT 1 AS n") == [[1]]

    message = refusal(f"postgresql://me:hunter2@{','.join(closed)}/db", table="t")
    assert f"PostgreSQL at {','.join(closed)}: cannot connect" in message
    assert message.count("Connection refused") == 2


def sleep(server, seconds):
    return f"pg_sleep({seconds})::text" if server.kind == "postgres" else f"sleep({seconds})"


def test_a_silent_server_fails_the_read(server):
    message = refusal(server.url, query=f"SELECT {sleep(server, 20)} AS n", read_timeout_seconds=1)
    assert "sent nothing for 1 seconds" in message
    assert "raise 'read_timeout_seconds'" in message


def test_a_commit_that_waits_too_long_writes_nothing(runner, service, server):
    table = server.table("k INT PRIMARY KEY, v TEXT")
    server.execute("BEGIN")
    try:
        server.execute(f"INSERT INTO {table} VALUES (2, 'uncommitted')")
        with pytest.raises(Exception, match="sent nothing for 2 seconds"):
            write(runner, service, server, [(1, ""), (2, "")], table=table, read_timeout_seconds=2)
    finally:
        server.execute("ROLLBACK")
    assert server.count(table) == 0


def test_a_killed_query_gives_the_reason(server):
    table = server.table("k INT PRIMARY KEY", [(k,) for k in range(2000)])
    # The wide rows before the pause are already on their way.
    pause = f"CASE WHEN k > 1000 THEN {sleep(server, 1)} END"
    query = f"SELECT repeat('x', 200) AS text, {pause} AS pause FROM {table}"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        result = pool.submit(refusal, server.url, query=query)
        if server.kind == "postgres":
            sessions = (
                "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query ~ %s"
            )
            kill, reason = "SELECT pg_cancel_backend(%s)", "canceling statement"
        else:
            sessions = (
                "SELECT id FROM information_schema.processlist "
                "WHERE state = 'User sleep' AND instr(info, %s)"
            )
            kill, reason = "KILL QUERY %s", "Query execution was interrupted"
        [session] = eventually(lambda: server.execute(sessions, table))
        server.execute(kill, *session)
    assert reason in result.result()
