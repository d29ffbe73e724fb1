"""Literal secrets stay out of a pipeline that the service's own pool runs."""

import contextlib
import re
import sqlite3
import subprocess
from pathlib import Path

import pytest

import support
import tiebeam
from e2e.service import calls
from runners.processes import free_port

SECRET = "hunter2"
HANDLE = re.compile(rb"tiebeam-held-secret:[0-9a-f]{32}")
MISSING = r"option 'url': its value is not in the pipeline.*restarted.*env:NAME or file:PATH"


@pytest.fixture
def url(tmp_path):
    """A secret that a job cannot do without."""
    path = tmp_path / f"{SECRET}.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2)")
    return f"sqlite:///{path}"


def serialised(pipeline):
    return pipeline.to_runner_api().SerializeToString()


@pytest.mark.parametrize("client", ["stock", "package"])
def test_a_job_runs_with_no_secret_in_its_graph(service, runner, url, client):
    def build(pipeline):
        options = {"url": url, "password": SECRET, "table": "t"}
        stock = service.transform("read_sql", **options)
        rows = pipeline | (stock if client == "stock" else tiebeam.ReadSql(**options))
        assert SECRET.encode() not in serialised(pipeline)
        assert len(set(HANDLE.findall(serialised(pipeline)))) == 2
        return rows

    assert sorted(runner.run(build).rows) == [(1,), (2,)]


def test_no_connector_copies_a_secret_into_its_steps(service, runner, url, tmp_path):
    pipeline, here = runner.pipeline(), {"expansion_service": service.address}
    store = {"endpoint": "http://127.0.0.1:1", "region": "r", "access_key_id": SECRET}
    store = {"storage_options": store | {"secret_access_key": SECRET}}
    kafka = {"bootstrap_servers": "127.0.0.1:1", "format": "json"}
    login = {"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.username": "me"}
    login["sasl.password"] = SECRET
    rows = pipeline | tiebeam.ReadCsv("s3://b/in.csv", schema="n BIGINT", **store, **here)
    rows | tiebeam.WriteSql(url=url, password=SECRET, table="t", **here)
    rows | tiebeam.WriteParquet("s3://b/out", **store, **here)
    rows | tiebeam.WriteDelta(tmp_path / "table", **store, **here)
    rows | tiebeam.WriteKafka(topic="t", producer_config=login, **kafka, **here)
    pipeline | tiebeam.ReadKafka(
        topics="t", schema="n BIGINT", consumer_config=login, **kafka, **here
    )
    assert SECRET.encode() not in serialised(pipeline)
    assert b"secret_access_key" in serialised(pipeline)


def test_a_handle_is_the_same_only_within_one_service(service, url):
    def handles(of):
        response = calls.expand(of, calls.expansion_request("read_sql", url=url, table="t"))
        return set(HANDLE.findall(response.SerializeToString()))

    with support.serve() as other:
        assert handles(service) == handles(service) != handles(other)


def test_a_restarted_service_says_what_is_missing(runner, url, tmp_path):
    (tmp_path / "token").write_text("the same each time")
    flags = ("--pool-listen", f"127.0.0.1:{free_port()}", "--pool-token-file", tmp_path / "token")
    pipeline = runner.pipeline()
    with support.serve(*flags) as service:
        pipeline | service.transform("read_sql", url=url, table="t")
    with support.serve(*flags), pytest.raises(RuntimeError, match=MISSING):
        pipeline.run().wait_until_finish()


def test_only_a_reference_can_be_expanded_again(service, runner, url, tmp_path):
    def expand_again(given, status):
        pipeline = runner.pipeline()
        pipeline | service.transform("read_sql", url=given, table="t")
        (tmp_path / "job.pb").write_bytes(serialised(pipeline))
        flags = ("--pipeline", tmp_path / "job.pb", "--environment", "process")
        return support.cli("expand", *flags, status=status, text=False)

    refused = expand_again(url, status=1)
    assert re.search(MISSING, refused.stderr.decode())
    assert refused.stdout == b""
    (tmp_path / "url").write_text(url)
    assert f"file:{tmp_path}/url".encode() in expand_again(f"file:{tmp_path}/url", status=0).stdout


def test_workers_elsewhere_get_the_value_itself(url):
    with support.serve("--environment", "process") as service:
        response = calls.expand(service, calls.expansion_request("read_sql", url=url, table="t"))
    assert url.encode() in response.SerializeToString()


def test_a_secret_leaves_the_command_line(url):
    query = "SELECT n, hex(zeroblob(500000)) AS filling FROM t"
    words = ["read_sql", f"url={url}", f"query={query}", "--limit=0"]
    command = [support.binary(), "preview", *words, "--format=jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(6) == b'{"n":1'
        shown = Path(f"/proc/{process.pid}/cmdline").read_text()
        process.kill()
    assert "url=***" in shown
    assert SECRET not in shown
