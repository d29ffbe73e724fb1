"""--allow-path, for secrets and for the files that client libraries open by themselves."""

import contextlib
import os
import sqlite3
import struct

import pytest

import support
from e2e.security.refusals import refused
from runners.processes import free_port

JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")


def database(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)")
    return f"sqlite:///{path}"


def expand_write(site, name, **options):
    """Expanding a sink checks its settings, and connects to nothing."""
    rows = support.typed_rows(site.runner.pipeline(), {"n": int}, [])
    return rows | site.service.transform(name, **options)


def test_sqlite_works_inside_even_through_a_link(site):
    database(site.also_inside / "a.db")
    (site.inside / "a.db").symlink_to(site.also_inside / "a.db")
    url = f"sqlite:///data/{site.inside.name}/a.db"
    site.feed("write_sql", {"n": int}, [(2,)], url=url, table="t", mode="append")
    assert site.read("read_sql", url=url, table="t") == [(1,), (2,)]


@pytest.mark.parametrize("way", ["{outside}/a.db", "{inside}/a.db", "data/../data-not/{name}/a.db"])
def test_a_sqlite_file_outside_is_refused(site, way):
    database(site.outside / "a.db")
    (site.inside / "a.db").symlink_to(site.outside / "a.db")
    path = way.format(inside=site.inside, outside=site.outside, name=site.outside.name)
    with refused(path):
        site.expand("read_sql", url=f"sqlite:///{path}", table="t")
    with refused(path):
        expand_write(site, "write_sql", url=f"sqlite:///{path}", table="t")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("ATTACH '{other}' AS other", "syntax error"),
        ("SELECT 1); ATTACH '{other}' AS other; SELECT (1", "one statement"),
        ("SELECT 1); VACUUM INTO '{other}'; SELECT (1", "one statement"),
        ("SELECT load_extension('{other}') AS n", "not authorized to use function"),
        ("SELECT fts3_tokenizer('simple') AS n", "not authorized to use function|no such function"),
    ],
)
def test_a_sqlite_query_reaches_no_other_file_and_no_code(site, query, message):
    url, other = database(site.inside / "a.db"), site.outside / "other"
    with pytest.raises(RuntimeError, match=message):
        site.expand("read_sql", url=url, query=query.format(other=other))
    assert not other.exists()


def test_a_sqlite_uri_is_only_a_files_name(site):
    database(site.outside / "a.db")
    with refused("file:"):
        site.expand("read_sql", url=f"sqlite:///file:{site.outside}/a.db?mode=ro", table="t")


def test_a_sqlite_journal_cannot_have_a_file_outside_deleted(site):
    """A journal may end with the name of a super-journal, which a rollback removes."""
    url, secret = database(site.inside / "a.db"), site.outside / "secret.csv"
    name = os.fsencode(secret)
    header = (JOURNAL_MAGIC + struct.pack(">5I", 0, 0, 2, 512, 4096)).ljust(512, b"\0")
    trailer = struct.pack(">I", 262145) + name + struct.pack(">2I", len(name), sum(name))
    (site.inside / "a.db-journal").write_bytes(header + trailer + JOURNAL_MAGIC)
    with refused(secret):
        site.feed("write_sql", {"n": int}, [(2,)], url=url, table="t", mode="append")
    assert secret.exists()


@pytest.mark.parametrize(
    ("scheme", "names"),
    [
        ("postgresql", ["passfile", "sslcert", "sslkey", "sslrootcert", "sslcrl", "host"]),
        ("mysql", ["ssl_ca", "ssl_cert", "ssl_key", "unix_socket"]),
    ],
)
def test_files_in_a_database_url_are_confined(site, scheme, names):
    for name in names:
        url = f"{scheme}://127.0.0.1:{free_port()}/d?{name}="
        assert expand_write(site, "write_sql", url=f"{url}{site.inside}/f", table="t")
        with refused(site.outside / "f"):
            expand_write(site, "write_sql", url=f"{url}{site.outside}/f", table="t")


@pytest.mark.parametrize("setting", ["service=a", "from_the_future=a", "sslkey={inside}/e.so:key"])
def test_other_libpq_settings_that_could_reach_a_file_are_refused(site, setting):
    url = f"postgresql://127.0.0.1:{free_port()}/d?{setting.format(inside=site.inside)}"
    with pytest.raises(RuntimeError, match=f"'{setting.partition('=')[0]}'.*--allow-path"):
        expand_write(site, "write_sql", url=url, table="t")


def expand_kafka(site, config):
    options = {"bootstrap_servers": f"127.0.0.1:{free_port()}", "topic": "t", "format": "json"}
    config = {"security.protocol": "SASL_SSL"} | config
    return expand_write(site, "write_kafka", producer_config=config, **options)


@pytest.mark.parametrize(
    "name",
    [
        "ssl.ca.location",
        "ssl.key.location",
        "https.ca.location",
        "sasl.kerberos.keytab",
        "sasl.oauthbearer.assertion.file",
    ],
)
def test_files_in_kafka_properties_are_confined(site, name):
    assert expand_kafka(site, {name: str(site.inside / "f")})
    with refused(site.outside / "f"):
        expand_kafka(site, {name: str(site.outside / "f")})


def test_kafka_fetches_no_token_from_a_file(site):
    url = f"FILE://{site.outside}/secret.csv"  # In lower case it is a secret reference.
    with pytest.raises(RuntimeError, match=r"--allow-path.* must start with https://"):
        expand_kafka(site, {"sasl.oauthbearer.token.endpoint.url": url})


def test_kafka_does_not_lend_the_machines_cloud_identity(site):
    config = {
        "sasl.oauthbearer.token.endpoint.url": f"http://127.0.0.1:{free_port()}/token",
        "sasl.oauthbearer.metadata.authentication.type": "azure_imds",
    }
    with pytest.raises(RuntimeError, match=r"--allow-path.*cloud identity"):
        expand_kafka(site, config)


def test_an_object_stores_endpoint_cannot_be_a_file(site):
    options = {"endpoint": f"FILE://{site.outside}", "anonymous": "true"}
    with pytest.raises(RuntimeError, match="endpoint must be http:// or https://"):
        site.expand("read_csv", path="gs://bucket/secret.csv", storage_options=options)


def test_a_secret_comes_only_from_an_allowed_file_or_variable(site):
    (site.inside / "url").write_text(database(site.inside / "a.db"))
    options = {"url": f"file:{site.inside}/url", "table": "t"}
    assert site.read("read_sql", password="env:SHARED", **options) == [(1,)]
    with refused(site.outside / "secret.csv"):
        site.expand("read_sql", password=f"file:{site.outside}/secret.csv", **options)
    for name in ("UNSHARED", "UNSET"):
        with pytest.raises(RuntimeError, match=f"variable {name} only if --allow-env names it"):
            site.expand("read_sql", password=f"env:{name}", **options)
