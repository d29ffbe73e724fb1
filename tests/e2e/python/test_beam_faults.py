"""Where Beam Python changes values or loses rows: with the package the result is right, and without
it the result is right or the job fails with the cause. On this Beam, and on the newest."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import support
from e2e.python.beam_jobs import LONG
from tiebeam import TiebeamError, patches

NEWEST_BEAM = support.ROOT / ".venv/newest-beam"
LOST = "FnApiRunner may have dropped part of the input"
UNSIGNED = "field 'x': .*would read the TINYINT -1 as 255"
ROUNDED = "field 'x': .*would round this DECIMAL to 28 digits"

# Each job's right result, and the error that stands in for it without the package.
RESULTS = {
    "tinyint into_python": (["-1"], UNSIGNED),
    "tinyint nested": (["-1"], UNSIGNED),
    "tinyint through_python": (["-1"], UNSIGNED),
    "tinyint flattened": (["-1", "-1"], UNSIGNED),
    "tinyint between_our_steps": (["-1"], None),
    "tinyint read_twice": (["-1"], None),
    "decimal into_python": ([LONG], ROUNDED),
    "decimal nested": ([LONG], ROUNDED),
    "decimal through_python": ([LONG], ROUNDED),
    "decimal flattened": ([LONG, LONG], ROUNDED),
    "decimal between_our_steps": ([LONG], None),
    "decimal read_twice": ([LONG], None),
    "values_that_beam_keeps": (['{"a":127,"b":10000000000000000000.000000000000000000}'], None),
    "from python tinyint": (["[-128]"], "negative value to unsigned char"),
    "from python decimal": ([f'{{"k":{LONG}}}'], "may have rounded this DECIMAL to 28 digits"),
    "from python round decimal": (["1000"], None),
    "from python whole numbers": ([f"[2,-3,1,{-(2**63)}]"], None),
    "yaml null value": (["(9,)", "(9,)", "(None,)"], None),
    "yaml one key": (["(-999, 1)", "(9, 2)"], None),
    "yaml two keys": (["('a', 'b', 1)", "('a', 'c', 2)"], None),
    "paused_side_input": (["30"], None),
    "paused_input_of_a_join": (["30"], None),
    "side_input_from_timers": (["4"], None),
    "flush drops the middle": (["6000"], LOST),
    "flush drops the end": (["6000"], LOST),
    "flush drops the end of ours": (["3000"], LOST),
    "flush drops none of ours": (["3000"], None),
    "large input": (["6000"], None),
}

# The error with the package, and without. Stock Beam leaves no trace of the last four.
REFUSALS = {
    "yaml quoted flag": ("option 'header': expected a boolean, but got STRING",) * 2,
    "yaml fraction": ("option 'skip_rows': expected an integer, but got DOUBLE",) * 2,
    "from python nan": ("NaN does not fit a field of type DECIMAL", "bad operand type"),
    "from python large tinyint": ("200 does not fit", "200, which does not fit a TINYINT"),
    "from python large smallint": ("32768 does not fit a field of type SMALLINT", "too large"),
    "from python large int": ("2147483648 does not fit a field of type INT", None),
    "from python large float": ("does not fit a field of type FLOAT", None),
    "from python fraction": ("2.75 does not fit a field of type BIGINT", None),
    "from python quoted flag": ("a string does not fit a field of type BOOLEAN", None),
}


@pytest.fixture(scope="module")
def example_service(tmp_path_factory):
    plugin = tmp_path_factory.mktemp("plugin") / "example.so"
    support.build_plugin(support.ROOT / "examples/plugin/example", plugin)
    with support.serve("--plugin", plugin) as server:
        yield server


@pytest.fixture(params=["installed", "newest"])
def run_jobs(request, example_service, tmp_path):
    folders = ["sdk-shims/python", "tests"]
    if request.param == "newest":
        if not NEWEST_BEAM.is_dir():
            support.missing("the newest Beam is not installed: run ./dev test python")
        folders.insert(0, NEWEST_BEAM)

    def run(client, *jobs, **variables):
        program = Path(__file__).with_name("beam_jobs.py")
        subprocess.run(
            [sys.executable, program, example_service.address, tmp_path, client, *jobs],
            env=os.environ | {"PYTHONPATH": support.python_path(*folders)} | variables,
            check=True,
        )
        outcomes = json.loads((tmp_path / "outcomes.json").read_text())
        if request.param == "newest":
            assert patches.beam_release(outcomes["release"]) == patches.CHECKED[1]
        return outcomes

    return run


def assert_failed(outcomes, job, cause):
    assert re.search(cause, str(outcomes[job])), f"{job}: {outcomes[job]}"


def test_with_the_package_every_result_is_right(run_jobs):
    outcomes = run_jobs("package")
    assert {job: outcomes[job] for job in RESULTS} == {
        j: right for j, (right, _) in RESULTS.items()
    }
    assert outcomes["in_a_worker_process"] == [LONG]
    for job, (cause, _) in REFUSALS.items():
        assert_failed(outcomes, job, cause)


def test_stock_beam_is_right_or_fails_with_the_cause(run_jobs):
    outcomes = run_jobs("stock")
    keeps_decimals = patches.beam_release(outcomes["release"]) >= (2, 79)
    for job, (right, cause) in RESULTS.items():
        if cause is None or ("decimal" in job and keeps_decimals):
            assert outcomes[job] == right, job
        else:
            assert_failed(outcomes, job, cause)
    for job, (_, cause) in REFUSALS.items():
        if cause:
            assert_failed(outcomes, job, cause)


@pytest.mark.portable
@pytest.mark.parametrize("run_jobs", ["installed"], indirect=True)
@pytest.mark.parametrize("client", ["package", "stock"])
def test_loopback_workers_need_no_flag(run_jobs, runner, client):
    if runner.name != "prism":
        pytest.skip("LOOPBACK is the same on each job server, and Prism's jobs are the quickest")
    jobs = ["tinyint through_python", "decimal flattened", "decimal read_twice"]
    outcomes = run_jobs(client, *jobs, JOB_ENDPOINT=runner.endpoint)
    for job in jobs:
        right, cause = RESULTS[job]
        if client == "stock" and cause:
            assert_failed(outcomes, job, cause)
        else:
            assert outcomes[job] == right, job


def test_a_beam_outside_the_checked_releases_is_named():
    with pytest.raises(TiebeamError, match=r"needs Beam 2\.76 or later, not 2\.75\.0"):
        patches.check_release("2.75.0")
    with pytest.warns(UserWarning, match=r"checked against 2\.76 to .*, not 3\.0\.0rc1"):
        patches.check_release("3.0.0rc1")
