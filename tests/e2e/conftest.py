"""Fixtures for every end-to-end test. The functions behind them are in tests/support."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import loopback.sitecustomize  # noqa: F401
import runners
import support
from support import manual, sanitizers
from support.machine import OPTIMISED_BINARY


def pytest_addoption(parser):
    parser.addoption(
        "--runner",
        choices=["fnapi", "prism", "flink", "spark"],
        default="fnapi",
        help="run the tests marked `portable` on this runner, and no other tests",
    )
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def pytest_configure():
    os.environ["TIEBEAM_BINARY"] = str(support.binary())
    os.environ["PYTHONPATH"] = support.python_path("sdk-shims/python", "tests")
    os.environ.pop("TIEBEAM_ADDRESS", None)


def _is_wanted(item, config):
    runner = config.getoption("runner")
    if runner != "fnapi" and not item.get_closest_marker("portable"):
        return False
    sweeps = (not mark.args or runner in mark.args for mark in item.iter_markers("full"))
    return config.getoption("full") or not any(sweeps)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not _is_wanted(item, config)])
    items[:] = [item for item in items if _is_wanted(item, config)]


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports(tmp_path_factory):
    """Set up first and so torn down last, when the shared services have had their leak checks."""
    reports = sanitizers.Reports(tmp_path_factory.mktemp("sanitizers"))
    os.environ.update(reports.environment())
    yield reports
    if shim := sys.modules.get("tiebeam.transform"):
        shim._private_service.close()
    reports.require_none()


@pytest.fixture(autouse=True)
def _sanitized(request, sanitizer_reports):
    """Fails a test during which any process reported, and applies the two markers for that."""
    with pytest.MonkeyPatch.context() as patch:
        if request.node.get_closest_marker("optimised"):
            patch.setenv("TIEBEAM_BINARY", str(OPTIMISED_BINARY))
        yield
    sanitizer_reports.require_none(allow_crashes=bool(request.node.get_closest_marker("crashes")))


@pytest.fixture(scope="session")
def service():
    """One `tiebeam serve` for all tests. `support.serve` starts one with other arguments."""
    with support.serve() as server:
        yield server


@pytest.fixture(scope="session")
def runner(request):
    """The runner that --runner names, as a `support.Runner`."""
    name = request.config.getoption("runner")
    if name == "fnapi":
        yield support.Runner()
        return
    with runners.job_server(name) as endpoint:
        yield support.Runner(name, endpoint)


@pytest.fixture(scope="session")
def flights_data(tmp_path_factory):
    """The examples' input folder. `support.flights` has their right answer."""
    folder = tmp_path_factory.mktemp("flights")
    subprocess.run([sys.executable, support.ROOT / "examples/flights_data.py", folder], check=True)
    return folder


@pytest.fixture
def like_a_reader(tmp_path, monkeypatch, flights_data):
    """What the manual assumes: the demo's data, and `tiebeam` and `python` on PATH."""
    (tmp_path / ".cache").mkdir()
    (tmp_path / ".cache/flights").symlink_to(flights_data)
    monkeypatch.chdir(tmp_path)
    for folder in (Path(sys.executable).parent, support.binary().parent):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.fixture
def shown(request, like_a_reader):
    """The blocks of the manual that name this test, in the order of their pages and lines."""
    found = [b for b in manual.marked("test") if b.subject == request.node.originalname]
    assert found, "no block of the manual names this test"
    return found


@pytest.fixture(scope="session")
def public_data():
    """A folder of files that other programs wrote. It is not part of the project."""
    folder = os.environ.get("TIEBEAM_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TIEBEAM_TEST_DATA does not name a folder of public test files")
    return Path(folder).absolute()
