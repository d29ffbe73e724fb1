"""The Python package, as pip installs it outside the checkout."""

import contextlib
import re
import shutil
import zipfile

import pytest

import support
from e2e.kafka.conftest import broker, witness  # noqa: F401
from e2e.lake.delta_helpers import their_ids, their_rows
from e2e.sql.conftest import mariadb, postgres  # noqa: F401
from runners.processes import output_of
from support import shipping
from support.flights import assert_table_is_right

# The build, which is a fixture, may take as long as it needs.
pytestmark = pytest.mark.timeout(600, func_only=True)


@pytest.fixture(params=["from_git", "from_wheel"])
def venv(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def installed(venv, user_env, tmp_path):
    """Runs a program of the virtual environment."""
    return lambda program, *arguments: output_of(
        venv / "bin" / program, *arguments, env=user_env, cwd=tmp_path
    )


def test_it_runs_the_main_job(installed, flights_data, tmp_path):
    example = shutil.copy(support.ROOT / "examples/python/flights.py", tmp_path)
    assert_table_is_right(installed("python", example, flights_data), flights_data)


def test_it_has_its_own_program_and_arrow(venv, installed, tmp_path):
    find = "import tiebeam.binary; print(tiebeam.binary.find_binary())"
    assert installed("python", "-c", find).startswith(str(venv))
    version = "import importlib.metadata as m; print('tiebeam', m.version('tiebeam'))"
    assert installed("tiebeam", "--version") == installed("python", "-c", version)

    example = shutil.copy(support.ROOT / "examples/python/campaign_costs.py", tmp_path)
    assert "500 rows are now in version 0" in installed("python", example, ".", "--make-input=500")
    assert len(their_rows(tmp_path / "costs")) == 500


def test_its_program_runs_a_query(installed):
    assert installed("tiebeam", "query", "SELECT 6 * 7 AS n", "--format=jsonl") == '{"n":42}\n'


def test_the_wheel_is_portable_and_has_each_librarys_licence(wheel):
    assert re.fullmatch(r"tiebeam-[\d.]+-py3-none-manylinux_[\w.]+\.whl", wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    for library in ("libgrpc", "libpq", "libmariadb", "libsqlite3"):
        assert any(name.startswith(f"tiebeam.libs/{library}") for name in names)
        assert any(f"/licenses/bundled/{library}" in name for name in names)
    assert {f"tiebeam/lib/tiebeam/arrow/{name}.txt" for name in ("LICENSE", "NOTICE")} <= set(names)
    assert "tiebeam/lib/tiebeam/duckdb/LICENSE" in names
    # Confluent's build, unless the builder's own is current.
    assert any(re.search(r"/librdkafka-\w+\.so", name) for name in names)
    assert any(re.search(r"/rdkafka/LICENSE$|/bundled/librdkafka", name) for name in names)


@pytest.fixture
def bare(engine, from_wheel, shared):
    """The wheel's service, in a root that has no compiler, no -dev package and no gRPC."""
    image = engine.base_image()
    (site,) = from_wheel.glob("lib/python*/site-packages")
    with contextlib.ExitStack() as stack:
        query = stack.enter_context(engine.command(image, entrypoint="dpkg-query"))
        packages = output_of(*query, "-Wf", "${Package}\n")
        assert "libc6\n" in packages
        assert not re.findall(r"^gcc$|-dev$|grpc|rdkafka|libpq|mariadb|sqlite", packages, re.M)

        program = str(site / "tiebeam/bin/tiebeam")
        container = stack.enter_context(engine.command(image, [site, shared], program))
        arguments = ["serve", "--listen=127.0.0.1:0", shipping.ADMIT_THIS_USER]
        yield stack.enter_context(shipping.serving([*container, *arguments]))


def test_in_a_bare_root_the_wheel_runs_the_main_job(bare, shared):
    shipping.run_main_job(bare, shared)


def test_in_a_bare_root_the_wheel_runs_sql(bare, shared, postgres, mariadb):  # noqa: F811
    for database in (postgres, mariadb):
        shipping.assert_sql_works(bare, database.url)
        assert database.execute("SELECT count(*) FROM shipped") == [(100,)]
    shipping.assert_sql_works(bare, shipping.empty_sqlite(shared))


def test_in_a_bare_root_the_wheel_runs_a_query(bare):
    shipping.assert_query_works(bare)


def test_in_a_bare_root_the_wheel_runs_delta(bare, shared):
    shipping.assert_delta_works(bare, shared / "table")
    assert their_ids(shared / "table") == list(range(100))


def test_in_a_bare_root_the_wheel_runs_kafka(bare, broker, witness):  # noqa: F811
    topic = witness.topic()
    shipping.assert_kafka_works(bare, broker, topic)
    assert len(witness.records(topic)) == 100
