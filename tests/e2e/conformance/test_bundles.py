"""The harness with no built-in transform: ParDos, side inputs, metrics, splits, finalization."""

import contextlib
import time

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import fn_runner
from apache_beam.transforms import window

import support
from e2e.conformance.probe import call, numbers
from support.processes import wait_until

pytestmark = [pytest.mark.portable, pytest.mark.threads]

VALUES = range(100)
LARGE_SIDE = 30_000


def in_tens(rows, label):
    stamped = rows | f"Time {label}" >> beam.Map(
        lambda row: window.TimestampedValue(row, row.value)
    ).with_output_types(rows.element_type)
    return stamped | f"Window {label}" >> beam.WindowInto(window.FixedWindows(10))


def describe(row, at=beam.DoFn.TimestampParam, within=beam.DoFn.WindowParam):
    return (row.value, int(at), int(within.start), int(within.end))


@pytest.fixture(scope="module")
def job(runner, probed):
    def build(p):
        values = numbers(p, VALUES)
        few = numbers(p, [1, 2])
        stamped = values | "Stamp" >> call(probed, "stamp")
        many = p | "Many" >> call(probed, "count", end=LARGE_SIDE)
        nothing = few | "Nothing" >> beam.Filter(lambda _: False)
        windowed = in_tens(values, "values")
        return {
            "stamped": stamped,
            "python after": stamped | beam.Map(lambda row: row.value * 2),
            "windowed": windowed
            | "Pass" >> call(probed, "fault", how="log", at=3)
            | beam.Map(describe),
            "large side": {"main": few, "side": many} | "Large" >> call(probed, "side_total"),
            "empty side": {"main": few, "side": nothing} | "Empty" >> call(probed, "side_total"),
            "windowed side": {"main": in_tens(numbers(p, [5, 25, 500]), "main"), "side": windowed}
            | "ByWindow" >> call(probed, "side_total"),
            "flattened": (
                few | "One" >> call(probed, "fault", how="refuse", at=-1),
                values | "Other" >> call(probed, "fault", how="refuse", at=-1),
            )
            | beam.Flatten()
            | "Merged" >> call(probed, "fault", how="refuse", at=-1),
        }

    return runner.run(build)


def test_each_element_is_processed_once(job):
    assert sorted(row[0] for row in job.rows["stamped"]) == list(VALUES)


def test_python_steps_work_before_and_after(job):
    assert sorted(job.rows["python after"]) == [2 * value for value in VALUES]


def test_timestamps_and_windows_pass_through(job):
    expected = [(v, v, v // 10 * 10, v // 10 * 10 + 10) for v in VALUES]
    assert sorted(job.rows["windowed"]) == expected


def test_a_large_side_input_is_read_whole(job):
    total = sum(range(LARGE_SIDE))
    assert sorted(job.rows["large side"]) == [(1, total), (2, total)]


def test_an_empty_side_input_is_empty(job):
    assert sorted(job.rows["empty side"]) == [(1, 0), (2, 0)]


def test_a_side_input_is_read_in_the_elements_window(job):
    assert sorted(job.rows["windowed side"]) == [(5, 45), (25, 245), (500, 0)]


def test_flatten_joins_two_steps_outputs(job):
    support.assert_same_rows(job.rows["flattened"], [(v,) for v in [1, 2, *VALUES]])


def test_metrics_reach_the_caller(job):
    assert job.counter("stamped", "probe") == len(VALUES)
    (seen,) = job.distributions("values", "probe")
    assert (seen.count, seen.sum, seen.min, seen.max) == (len(VALUES), sum(VALUES), 0, VALUES[-1])


def test_a_self_checkpoint_resumes_where_it_stopped(runner, probed):
    rows = runner.run(lambda p: p | call(probed, "count", end=25, checkpoint_every=10)).rows
    assert sorted(value for value, _ in rows) == list(range(25))
    assert all(value - range_start < 10 for value, range_start in rows)


def test_a_dynamic_split_loses_and_repeats_nothing(runner, probed):
    if runner.name in ("flink", "spark"):
        pytest.skip("Flink and Spark never ask for a split")

    residuals = []

    def split_in_half(element_count):
        yield
        # A bundle that has yet to start has nothing to give, so the first is asked until it does.
        for _ in range(600 if element_count else 0):
            residuals.extend((yield 0.5).residual_roots)
            if residuals:
                return
            time.sleep(0.05)

    end, pause_ms = 100, 15
    with contextlib.ExitStack() as stack:

        def build(p):
            counted = p | call(probed, "count", end=end, pause_ms=pause_ms)
            for step in p.to_runner_api().components.transforms.values():
                if step.unique_name.endswith("/Count"):
                    stack.enter_context(fn_runner.split_manager(step.unique_name, split_in_half))
            return counted

        rows = runner.run(build).rows
    assert sorted(value for value, _ in rows) == list(range(end))
    assert len({range_start for _, range_start in rows}) > 1


def test_bundles_are_finalized(runner, probed, tmp_path):
    if runner.name == "spark":
        pytest.skip("Spark refuses bundle finalization")
    # Flink finalizes only at a checkpoint of a streaming job, and such a job never ends by itself.
    on_flink = runner.name == "flink"
    checkpoints = {
        "streaming": True,
        "checkpointing_interval": 200,
        "finish_bundle_before_checkpointing": True,
    }
    pipeline = runner.pipeline(**checkpoints if on_flink else {})
    marker = tmp_path / "finalized"
    marker.touch()
    numbers(pipeline, range(5)) | call(probed, "commit", marker=marker) | beam.Map(str)

    result = pipeline.run()
    try:
        wait_until(lambda: len(marker.read_text().split()) >= 5, timeout=120)
    finally:
        result.cancel() if on_flink else result.wait_until_finish()
    assert sorted(marker.read_text().split()) == list("01234")


def test_one_worker_runs_bundles_side_by_side(runner, probed, tmp_path):
    if runner.name != "prism":
        pytest.skip("only Prism is sure to start two unrelated stages at once")
    first, second = tmp_path / "first", tmp_path / "second"

    def build(p):
        for own, other in ((first, second), (second, first)):
            numbers(p, [0]) | own.name >> call(
                probed, "fault", how="await_marker", at=0, marker=own, other_marker=other
            )

    runner.run(build)
    assert first.read_text() != second.read_text()


def test_a_bundle_may_give_more_output_than_the_runner_queues(runner, probed):
    """Each row is a message. Flink and Spark queue 100, and read none until the bundle ends."""
    count, size = 140, 1 << 20

    def build(p):
        return (
            p
            | probed.transform("generate_sequence", end=1)
            | "List" >> probed.transform("select", fields=[f"{list(range(count))} AS n"])
            | "Rows" >> probed.transform("explode", fields=["n"])
            | "Widen" >> probed.transform("select", fields=["n", f"repeat('x', {size}) AS text"])
            | beam.Map(lambda row: (row.n, len(row.text)))
        )

    assert sorted(runner.run(build).rows) == [(n, size) for n in range(count)]
