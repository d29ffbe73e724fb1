"""What the tests of the image and of the packages share."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import tiebeam
from e2e.conformance import orders
from runners import containers, kafka
from runners.processes import running, scratch_folder
from support.machine import missing
from support.pipelines import Runner
from support.processes import children_of
from support.programs import Server

# A container runs as a user of its own.
ADMIT_THIS_USER = f"--allow-user={os.geteuid()}"

# As ./dev builds build/, so that ccache has every C file already.
LIKE_THE_CHECKOUT = f"-DTIEBEAM_WERROR={os.environ.get('CI') or 'OFF'}"


def compiler_cache(base):
    """Variables that put a CMake build of sources under `base` through ccache, if it is here."""
    if not shutil.which("ccache"):
        return {}
    launchers = {f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in ("C", "CXX")}
    return launchers | {"CCACHE_BASEDIR": str(base), "LANG": "C.UTF-8", "CC": "cc", "CXX": "c++"}


@pytest.fixture(scope="session")
def engine():
    return containers.find_engine() or missing("this needs Docker, or root and buildah")


@pytest.fixture
def shared():
    """A folder that a container's user may write to."""
    with scratch_folder() as folder:
        folder.chmod(0o777)
        yield folder


def _program_under(pid):
    """buildah answers SIGTERM with SIGKILL, so the signal must go past it. Docker passes it on."""
    while Path(f"/proc/{pid}/comm").read_text() != "tiebeam\n" and (children := children_of(pid)):
        pid = children[0]
    return pid


@contextlib.contextmanager
def serving(command):
    """Runs a command that ends in `tiebeam serve`, and expects SIGTERM to stop it cleanly."""
    with scratch_folder() as folder, running(folder.name, command, folder) as process:

        def address():
            return re.search(r"^listening on (\S+)\n", process.log.read_text(), re.MULTILINE)

        process.wait_until(address)
        program = _program_under(process.popen.pid)
        try:
            yield Server(address()[1], process.popen, process.log)
        finally:
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.kill(program, signal.SIGTERM)
                process.popen.wait(90)
        assert process.popen.returncode == 0, process.log.read_text()
        process.log.unlink()


def run_main_job(service, folder):
    orders.write_input(folder)
    Runner().run(lambda p: orders.write_totals(orders.read(p, folder, service), folder, service))
    orders.assert_totals_are_right(folder)


def assert_round_trip(service, write, read):
    """`write` and `read` make a sink and a source from the keyword that names the service."""
    here = {"expansion_service": service.address}
    numbers = tiebeam.GenerateSequence(start=0, end=100, **here)
    pick = tiebeam.Select(["value AS id", "'n' || CAST(value AS STRING) AS name"], **here)
    Runner().run(lambda p: p | numbers | pick | write(**here))
    rows = Runner().run(lambda p: p | read(**here) | tiebeam.Select(["id", "name"], **here)).rows
    assert sorted(rows) == [(n, f"n{n}") for n in range(100)]


def assert_sql_works(service, url):
    assert_round_trip(
        service,
        lambda **here: tiebeam.WriteSql(url=url, table="shipped", mode="create", **here),
        lambda **here: tiebeam.ReadSql(url=url, table="shipped", **here),
    )


def assert_kafka_works(service, broker, topic):
    """With SCRAM, in which a librdkafka that is too old fails."""
    login = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.pem": broker.certificate.read_text(),
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.username": kafka.USER,
        "sasl.password": kafka.PASSWORD,
    }
    as_json = {"bootstrap_servers": broker.secure_address, "format": "json"}
    whole = {"topics": topic, "schema": "id BIGINT, name STRING", "ending_offsets": "latest"}
    assert_round_trip(
        service,
        lambda **here: tiebeam.WriteKafka(topic=topic, producer_config=login, **as_json, **here),
        lambda **here: tiebeam.ReadKafka(consumer_config=login, **whole, **as_json, **here),
    )


def assert_delta_works(service, table):
    assert_round_trip(
        service,
        lambda **here: tiebeam.WriteDelta(table, **here),
        lambda **here: tiebeam.ReadDelta(table, **here),
    )


def assert_query_works(service):
    """With a function from each of DuckDB's extensions."""
    sql = """
        SELECT count(*) AS n, median(i) AS middle, '{"a": "b"}'::JSON ->> 'a' AS member,
            hour(TIMESTAMPTZ '2020-07-01 00:00:00Z' AT TIME ZONE 'Europe/Paris') AS local_hour
        FROM range(101) AS numbers(i)
    """
    query = tiebeam.Query(sql, expansion_service=service.address)
    assert Runner().run(lambda p: p | query).rows == [(101, 50, "b", 2)]


def empty_sqlite(folder):
    """The URL of a database that any user may write to."""
    path = folder / "test.db"
    path.touch()
    path.chmod(0o666)
    return f"sqlite:///{path}"
