"""A large bundle on FnApiRunner, shared by several executors."""

import contextlib
import random

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import fn_runner

import support
from e2e.conformance.probe import call
from support.processes import wait_until

pytestmark = pytest.mark.threads

# Six megabytes. By LATE a second lane has begun, and LAST is in another portion.
ROWS, PADDING = 6000, "x" * 1000
LATE, LAST = 4500, ROWS - 1


@pytest.fixture(scope="module")
def two_cores(probe_plugin):
    with support.serve("--plugin", probe_plugin, env={"TIEBEAM_CORES": "2"}) as server:
        yield server


def from_a_file(pipeline, service, folder):
    path = folder / "rows.csv"
    path.write_text("value,padding\n" + "".join(f"{i},{PADDING}\n" for i in range(ROWS)))
    return pipeline | service.transform("read_csv", path=path, bundle_size_bytes=500_000)


def from_python(pipeline, *_):
    padded = beam.Map(lambda i: beam.Row(value=int(i), padding=str(PADDING)))
    return pipeline | beam.Create([ROWS]) | beam.FlatMap(lambda end: range(end)) | padded


def wait_at(service, value, own, other):
    return own.name >> call(
        service, "fault", how="await_marker", at=value, marker=own, other_marker=other
    )


def stamps(service):
    return call(service, "stamp") | beam.Map(lambda row: (row.value, row.bundle, row.process))


def distinct(rows, column):
    return len({row[column] for row in rows})


@pytest.mark.parametrize("source", [from_a_file, from_python])
def test_lanes_run_side_by_side_and_answer_as_one(runner, two_cores, tmp_path, source):
    first, second = tmp_path / "first", tmp_path / "second"
    job = runner.run(
        lambda p: (
            source(p, two_cores, tmp_path)
            | wait_at(two_cores, LATE, first, second)
            | wait_at(two_cores, LAST, second, first)
            | stamps(two_cores)
        )
    )
    assert sorted(row[0] for row in job.rows) == list(range(ROWS))
    assert distinct(job.rows, 1) == distinct(job.rows, 2) == 2
    assert job.counter("stamped", "probe") == ROWS
    (seen,) = job.distributions("values", "probe")
    assert (seen.count, seen.sum, seen.min, seen.max) == (ROWS, sum(range(ROWS)), 0, LAST)


def test_a_broadcast_join_and_a_sink_keep_every_row_once(runner, two_cores, tmp_path):
    left, right = tmp_path / "left.csv", tmp_path / "right.csv"
    noise = random.Random(1)  # The join compresses its rows, and they must stay large.
    left.write_text("k,t\n" + "".join(f"{k},x{noise.randbytes(1000).hex()}\n" for k in range(ROWS)))
    right.write_text("k,n\n" + "".join(f"{k},{-k}\n" for k in range(-10, ROWS + 10, 3)))

    def build(p):
        sides = {
            path.stem: p
            | path.stem >> two_cores.transform("read_csv", path=path, bundle_size_bytes=500_000)
            for path in (left, right)
        }
        (
            sides
            | "Join" >> two_cores.transform("join", on=["k"], type="full", strategy="broadcast")
            | "Write" >> two_cores.transform("write_csv", path=tmp_path / "out/part")
        )

    runner.run(build)
    support.assert_same_rows(
        support.duckdb_rows("SELECT k, md5(t), n FROM read_csv(?)", tmp_path / "out/part*"),
        support.duckdb_rows(
            "SELECT k, md5(t), n FROM read_csv(?) l FULL JOIN read_csv(?) r USING (k)", left, right
        ),
    )


@pytest.mark.crashes
@pytest.mark.parametrize(("how", "cause"), [("refuse", "is not welcome"), ("abort", "SIGABRT")])
def test_a_failed_lane_stops_a_stuck_one_and_gives_the_cause(
    runner, two_cores, tmp_path, how, cause
):
    def build(p):
        (
            from_a_file(p, two_cores, tmp_path)
            | "Stuck" >> call(two_cores, "fault", how="hang", at=LATE)
            | "Failing" >> call(two_cores, "fault", how=how, at=LAST)
        )

    with pytest.raises(RuntimeError, match=f"Failing.*{cause}"):
        runner.run(build)


def test_a_lane_that_fails_as_it_finishes_stops_a_stuck_one(runner, two_cores, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"

    def build(p):
        rows = (
            from_a_file(p, two_cores, tmp_path)
            | wait_at(two_cores, LATE, first, second)
            | "Stuck" >> call(two_cores, "fault", how="hang", at=LAST, marker=second)
        )
        return rows | "Failing" >> call(two_cores, "fault", how="refuse_to_finish", at=LATE)

    with pytest.raises(RuntimeError, match="it will not finish"):
        runner.run(build)


def run_with_splits(runner, service, waiting, manager):
    """`manager` is asked for the splits of the stage that holds the step `waiting`."""
    with contextlib.ExitStack() as stack:

        def build(p):
            rows = from_python(p) | waiting | stamps(service)
            for step in p.to_runner_api().components.transforms.values():
                if step.unique_name.endswith("/Misbehave"):
                    stack.enter_context(fn_runner.split_manager(step.unique_name, manager))
            return rows

        return runner.run(build).rows


def test_a_shared_bundle_refuses_a_split(runner, two_cores, tmp_path):
    waiting, go = tmp_path / "waiting", tmp_path / "go"
    answers = []

    def split_late(_count):
        yield
        wait_until(waiting.exists)
        answers.append((yield 0))
        go.touch()

    rows = run_with_splits(runner, two_cores, wait_at(two_cores, LATE, waiting, go), split_late)
    assert answers == [None]
    assert sorted(row[0] for row in rows) == list(range(ROWS))


def test_a_bundle_that_was_split_is_not_shared(runner, two_cores, tmp_path):
    waiting, go = tmp_path / "waiting", tmp_path / "go"
    answers = []

    def split_early(_count):
        yield
        if not answers:
            wait_until(waiting.exists)
            answers.append((yield 0.9))
            go.touch()

    rows = run_with_splits(runner, two_cores, wait_at(two_cores, 0, waiting, go), split_early)
    kept = answers[0].channel_splits[0].first_residual_element
    assert sorted(row[0] for row in rows) == list(range(ROWS))
    assert kept > LATE
    assert distinct([row for row in rows if row[0] < kept], 1) == 1


def test_one_core_keeps_one_lane(runner, probe_plugin):
    environment = {"TIEBEAM_CORES": "1", "TIEBEAM_LOG_LEVEL": "debug"}
    with support.serve("--plugin", probe_plugin, env=environment) as service:
        runner.run(lambda p: from_python(p) | stamps(service))
        assert service.log().count("started worker process") == 1


def test_a_senseless_number_of_cores_is_an_error(runner):
    with (
        support.serve(env={"TIEBEAM_CORES": "many"}) as service,
        pytest.raises(RuntimeError, match="TIEBEAM_CORES must be a number from 1, not 'many'"),
    ):
        runner.run(lambda p: p | service.transform("generate_sequence", start=0, end=1))
