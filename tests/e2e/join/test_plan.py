"""What the planner chooses, how even its tasks are, and what it tells the user."""

import logging
import random
import re

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, fn_runner

import support
import tiebeam
from e2e.join.helpers import TYPES, Table, join, metric, numbers, totals

ROWS = 40_000


@pytest.mark.parametrize("hot_side", ["left", "right"])
@pytest.mark.parametrize("percent", [40, 65, 90])
def test_no_task_has_twice_the_mean(runner, hot_side, percent):
    def build(pipeline):
        key = f"CASE WHEN value % 100 < {percent} THEN 7 ELSE value END AS k"
        sides = [numbers(pipeline, "Hot", ROWS, key), numbers(pipeline, "Even", 4000, "value AS k")]
        sides = sides if hot_side == "left" else sides[::-1]
        options = {"on": "k", "num_partitions": 64, "broadcast_threshold_bytes": 0}
        for join_type in TYPES:
            join(join_type, *sides, type=join_type, **options)
        join("shuffle", *sides, strategy="shuffle", **options)

    outcome = runner.run(build)
    for join_type in TYPES:
        tasks = metric(outcome, join_type, "join_task_rows")
        assert 56 <= tasks.count <= 64, join_type
        assert tasks.max <= 2 * tasks.mean, join_type
        assert metric(outcome, join_type, "join_hot_keys") == 1, join_type
    assert metric(outcome, "shuffle", "join_task_rows").max >= ROWS * percent / 100


@pytest.mark.parametrize("memory_limit_bytes", [None, 50_000])
def test_even_keys_are_not_routed_again(runner, caplog, memory_limit_bytes):
    """Each side begins with a run of one key, and of NULL, which look hot and are dealt out."""
    key = "CASE WHEN value < 60 THEN 777 WHEN value < 120 THEN NULL ELSE value + {} END AS k"
    sides = {"l": (ROWS, key.format(0)), "r": (ROWS // 2, key.format(30_000))}
    options = {"on": "k", "num_partitions": 8, "broadcast_threshold_bytes": 0}

    def build(pipeline):
        inputs = [numbers(pipeline, name, *side) for name, side in sides.items()]
        joins = {
            kind: join(kind, *inputs, type=kind, memory_limit_bytes=memory_limit_bytes, **options)
            for kind in TYPES
        }
        return {kind: totals(kind, rows, "count(*)", "sum(k)") for kind, rows in joins.items()}

    with caplog.at_level(logging.INFO):
        outcome = runner.run(build)
    left, right = (f"(SELECT {k} FROM range({n}) t(value))" for n, k in sides.values())
    for kind in TYPES:
        query = f"SELECT count(*), sum(k) FROM {left} l {kind} JOIN {right} r USING (k)"
        assert outcome.rows[kind] == support.duckdb_rows(query), kind
        tasks = metric(outcome, kind, "join_task_rows")
        assert tasks.count == 8
        assert tasks.max < 1.07 * tasks.mean
    assert caplog.text.count("shuffle into 8 tasks, with no skew to mend") == len(TYPES)


def test_only_a_side_under_the_threshold_is_broadcast(runner):
    # The small side has 100 rows of one 8-byte field.
    cases = {
        "at the threshold": ({"broadcast_threshold_bytes": 800}, 1),
        "over the threshold": ({"broadcast_threshold_bytes": 799}, 0),
        "too large for memory": ({"memory_limit_bytes": 2000}, 0),
        "forced": ({"broadcast_threshold_bytes": 1, "strategy": "broadcast"}, 1),
    }

    def build(pipeline):
        small, large = (numbers(pipeline, f"Rows{n}", n, "value AS k") for n in (100, 5000))
        for name, (options, _) in cases.items():
            join(f"{name} on the left", small, large, on="k", **options)
            join(f"{name} on the right", large, small, on="k", **options)

    outcome = runner.run(build)
    for name, (_, broadcasts) in cases.items():
        for label in (f"{name} on the left", f"{name} on the right"):
            assert metric(outcome, label, "join_broadcasts") == broadcasts, label
            assert (metric(outcome, label, "join_shuffled_bytes") == 0) == broadcasts, label


def test_a_job_of_many_tasks_still_finds_its_hot_key(runner):
    """Its bundles report their ordinary buckets as one sum."""

    def build(pipeline):
        hot = numbers(
            pipeline, "Hot", 400_000, "CASE WHEN value % 2 = 0 THEN 7 ELSE value END AS k"
        )
        even = numbers(pipeline, "Even", 40_000, "value AS k")
        rows = join("Join", hot, even, on="k", num_partitions=128, broadcast_threshold_bytes=0)
        return totals("Pairs", rows, "count(*)")

    outcome = runner.run(build)
    tasks = metric(outcome, "Join", "join_task_rows")
    assert outcome.rows == [(220_000,)]
    assert tasks.count > 120
    assert tasks.max < 1.3 * tasks.mean


@pytest.mark.parametrize("join_type", TYPES)
def test_a_side_of_unknown_size_is_broadcast_unless_its_matches_are_tracked(runner, join_type):
    def build(pipeline):
        small = numbers(pipeline, "Small", 1, "[1, 2, -1] AS k") | tiebeam.Explode("k")
        large = numbers(pipeline, "Large", 1000, "value % 4 AS k")
        # The large side's estimate must not make it the table.
        rows = join("Join", large, small, on="k", type=join_type, broadcast_threshold_bytes=100)
        return totals("Rows", rows, "count(*)")

    outcome = runner.run(build)
    counts = {"inner": 500, "left": 1000, "right": 501, "full": 1001, "semi": 500, "anti": 500}
    assert outcome.rows == [(counts[join_type],)]
    assert metric(outcome, "Join", "join_broadcasts") == (join_type not in ("right", "full"))


def test_the_number_of_tasks_follows_the_size_of_the_input(runner):
    cases = {"merged": ({"min_task_rows": 5000}, 4), "split": ({"target_task_bytes": 1600}, 100)}

    def build(pipeline):
        sides = [numbers(pipeline, name, 10_000, "value AS k") for name in "ab"]
        for name, (options, _) in cases.items():
            join(name, *sides, on="k", broadcast_threshold_bytes=0, **options)

    outcome = runner.run(build)
    for name, (_, count) in cases.items():
        assert metric(outcome, name, "join_task_rows").count == count


class StateBackedRunner(support.Runner):
    """Sends the values of each key through the state channel, a page at a time."""

    def pipeline(self, **options):
        return beam.Pipeline(FnApiRunner(use_state_iterables=True), PipelineOptions([], **options))


@pytest.mark.parametrize("state_backed", [False, True])
def test_sides_ten_times_the_memory_limit_spill_and_leave_no_file(tmp_path, state_backed):
    limit = 100_000
    options = {"memory_limit_bytes": limit, "spill_directory": tmp_path, "num_partitions": 1}
    strategies = ["auto", "broadcast", "shuffle"]

    def build(pipeline):
        fields = "value AS k", "value * value % 1000003 AS v"
        left, right = (numbers(pipeline, f"Rows{n}", n, *fields) for n in (limit, limit + 5))
        return {
            name: totals(
                f"{name} rows",
                join(name, left, right, on="k", type="full", strategy=name, **options),
                "count(*)",
                "sum(CAST(v = v_right AS INT))",
            )
            for name in strategies
        }

    outcome = (StateBackedRunner() if state_backed else support.Runner()).run(build)
    for name in strategies:
        assert outcome.rows[name] == [(limit + 5, limit)]
        assert metric(outcome, name, "join_spilled_bytes") > 0
    assert not list(tmp_path.iterdir())


def test_an_unusable_spill_directory_is_named(runner, tmp_path):
    def build(pipeline):
        sides = [numbers(pipeline, name, 5000, "value AS k") for name in "ab"]
        return join("Join", *sides, on="k", memory_limit_bytes=10, spill_directory=tmp_path / "no")

    with pytest.raises(RuntimeError, match=r"cannot spill to .*/no: No such file.*spill_directory"):
        runner.run(build)


def test_the_log_gives_the_plan_and_keeps_key_values_for_debugging(
    runner, caplog, monkeypatch, shown
):
    def build(pipeline):
        key = "CASE WHEN value % 2 = 0 THEN 'secret' ELSE CAST(value AS STRING) END AS k"
        sides = {
            "left": numbers(pipeline, "Left", 10_000, key),
            "right": numbers(pipeline, "Right", 100, "CAST(value AS STRING) AS k"),
        }
        sides | tiebeam.Join(on="k", broadcast_threshold_bytes=0)

    with (
        caplog.at_level(logging.DEBUG),
        support.serve(env={"TIEBEAM_LOG_LEVEL": "debug"}) as service,
    ):
        monkeypatch.setenv("TIEBEAM_ADDRESS", service.address)
        runner.run(build)
    lines = [(record.levelno, record.getMessage()) for record in caplog.records]
    (plan,) = [text for level, text in lines if "join plan" in text and level == logging.INFO]
    (line,) = shown
    assert line.code.strip() in plan
    assert {level for level, text in lines if "secret" in text} == {logging.DEBUG}


def test_the_plan_does_not_depend_on_order_or_bundles(runner, caplog):
    rows = [(int(1000 / (n % 997 + 1)), "x" * (n % 40)) for n in range(6000)]

    def plan_and_pieces(rows, **pipeline_options):
        def build(pipeline):
            left, right = (
                Table({"k": int, "t": str}, r).read(pipeline) for r in (rows, rows[::-1])
            )
            join("Join", left, right, on="k", type="semi", broadcast_threshold_bytes=0)

        caplog.clear()
        with caplog.at_level(logging.INFO):
            tasks = metric(runner.run(build, **pipeline_options), "Join", "join_task_rows")
        return set(re.findall(r"join plan: [^\"]*", caplog.text)), tasks.count

    (plan,), tasks = plan_and_pieces(rows)
    assert "hot keys" in plan
    shuffled = random.Random(1).sample(rows, len(rows))
    assert plan_and_pieces(shuffled, direct_num_workers=3) == ({plan}, tasks)


def test_bundles_that_are_split(runner, monkeypatch):
    splits = []

    def halve(element_count):
        if element_count > 8:
            splits.append((yield 0.5))

    def build(pipeline):
        sides = [numbers(pipeline, name, 12_000, "value % 3 AS k") for name in "ab"]
        rows = join("Join", *sides, on="k", type="full", broadcast_threshold_bytes=0)
        return totals("Pairs", rows, "count(*)")

    def choose_splitter(manager):
        steps = manager.bundle_context_manager.process_bundle_descriptor.transforms.values()
        return halve if any(step.unique_name.endswith("/Match") for step in steps) else None

    # The public hook needs a step's exact name, which holds a number that Beam chooses.
    monkeypatch.setattr(fn_runner.BundleManager, "_select_split_manager", choose_splitter)
    assert runner.run(build).rows == [(3 * 4000**2,)]
    assert any(splits)
