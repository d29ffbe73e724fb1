"""The row transforms in pipelines: bad records, windows, triggers and streams."""

import collections
import itertools

import apache_beam as beam
import pytest
from apache_beam.transforms import trigger, window

import tiebeam
from support import assert_same_rows, typed_rows
from support.processes import wait_until

MIN = -(2**63)
EVENTS = [("a", 1), ("a", 2), ("a", 2), ("b", 3), ("a", 12), ("b", 8), ("b", 14), ("a", 31)]


def stamped_events(pipeline):
    rows = typed_rows(pipeline, {"key": str, "second": int}, EVENTS)
    stamp = beam.Map(lambda row: window.TimestampedValue(row, row.second))
    return rows | stamp.with_output_types(rows.element_type)


def with_window(row, bounds=beam.DoFn.WindowParam):
    return (bounds.start.micros // 10**6, bounds.end.micros // 10**6, *row)


@pytest.mark.portable
@pytest.mark.full("flink", "spark")
def test_bad_records_explode_distinct_and_empty_input(runner):
    def build(pipeline):
        pairs = typed_rows(pipeline, {"a": int, "b": int}, [(MIN, -1), (6, 3), (6, 3), (1, 0)])
        errors = {"output": "bad"}
        quotients = pairs | tiebeam.Select(["a / b AS q"], error_handling=errors)
        kept = pairs | tiebeam.Filter("b = 0 OR a / b = 2", error_handling=errors)
        words = (
            pipeline
            | tiebeam.GenerateSequence(end=5000)
            | "Texts" >> tiebeam.Select(["value % 2 AS odd", "split('x y x', ' ') AS word"])
            | tiebeam.Explode("word")
        )
        nothing = pairs | "Nothing" >> tiebeam.Filter("FALSE")
        return {
            "quotients": quotients["output"],
            "bad quotients": quotients["bad"],
            "kept": kept["output"],
            "bad conditions": kept["bad"],
            "words": words | tiebeam.Distinct(),
            "one for each a": pairs | "By a" >> tiebeam.Distinct(fields=["a"]),
            "totals": words | tiebeam.Aggregate(fields=["count(*)", "count(DISTINCT word)"]),
            "empty": nothing | "Empty" >> tiebeam.Aggregate(fields=["count(*)", "sum(a)"]),
        }

    rows = runner.run(build).rows

    overflow = (f"overflow: {MIN} / -1, in `a / b`", {"a": MIN, "b": -1})
    by_zero = ("division by zero: 1 / 0, in `a / b`", {"a": 1, "b": 0})
    assert rows["quotients"] == [(2,), (2,)]
    assert_same_rows(rows["bad quotients"], [(*overflow, "select"), (*by_zero, "select")])
    assert_same_rows(rows["kept"], [(6, 3), (6, 3), (1, 0)])
    assert rows["bad conditions"] == [(*overflow, "filter")]
    assert_same_rows(rows["words"], [(0, "x"), (0, "y"), (1, "x"), (1, "y")])
    assert_same_rows(rows["one for each a"], [(MIN, -1), (6, 3), (1, 0)])
    assert rows["totals"] == [(15000, 2)]
    assert rows["empty"] == [(0, None)]


def test_a_bad_record_fails_the_job_even_if_nothing_reads_the_field(runner):
    def build(pipeline):
        pairs = typed_rows(pipeline, {"a": int, "b": int}, [(MIN, -1), (6, 3)])
        return pairs | tiebeam.Select(["a / b AS q"]) | tiebeam.Aggregate(fields=["count(*)"])

    with pytest.raises(Exception, match=f"overflow: {MIN} / -1, in `a / b`"):
        runner.run(build)


def test_a_bad_record_keeps_the_fields_that_no_expression_reads(runner, tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,note\n1,0,first\n4,2,second\n")

    def build(pipeline):
        rows = pipeline | tiebeam.ReadCsv(str(tmp_path / "rows.csv"))
        outputs = rows | tiebeam.Select(["a / b AS q"], error_handling={"output": "bad"})
        return outputs["bad"] | "Note" >> tiebeam.Select(["failed_row.note"])

    assert runner.run(build).rows == [("first",)]


def test_a_mistake_is_shown_at_its_place_when_the_pipeline_is_built(runner):
    rows = typed_rows(runner.pipeline(), {"price": int}, [])
    with pytest.raises(Exception, match="did you mean 'price'") as raised:
        rows | tiebeam.Filter("1 < prise")
    assert "\n  1 < prise\n      ^" in str(raised.value)


@pytest.mark.parametrize(
    "window_fn",
    [window.FixedWindows(10), window.SlidingWindows(10, 5), window.Sessions(6)],
    ids=lambda window_fn: type(window_fn).__name__,
)
def test_aggregates_agree_with_beams_own_grouping_in_each_window(runner, window_fn):
    fields = ["count(*)", "sum(second)", "count(DISTINCT second)"]

    def summary(key, seconds):
        return (key, len(seconds), sum(seconds), len(set(seconds)))

    def build(pipeline):
        rows = stamped_events(pipeline) | beam.WindowInto(window_fn)
        outputs = {
            "keyed": rows | "Keyed" >> tiebeam.Aggregate(group_by="key", fields=fields),
            "keyless": rows | "Keyless" >> tiebeam.Aggregate(fields=["'all' AS key", *fields]),
        }
        for tag, key in {"keyed": lambda row: row.key, "keyless": lambda row: "all"}.items():
            outputs[f"beam {tag}"] = (
                rows
                | f"Pair {tag}" >> beam.Map(lambda row, key=key: (key(row), row.second))
                | f"Group {tag}" >> beam.GroupByKey()
                | f"Sum {tag}" >> beam.MapTuple(summary)
            )
        return {tag: out | f"Window {tag}" >> beam.Map(with_window) for tag, out in outputs.items()}

    rows = runner.run(build).rows
    assert len(rows["keyed"]) > len(rows["keyless"]) > 1
    assert_same_rows(rows["keyed"], rows["beam keyed"])
    assert_same_rows(rows["keyless"], rows["beam keyless"])


def test_a_trigger_fires_for_each_group(runner):
    def build(pipeline):
        rows = stamped_events(pipeline) | beam.WindowInto(
            window.GlobalWindows(),
            trigger=trigger.Repeatedly(trigger.AfterCount(1)),
            accumulation_mode=trigger.AccumulationMode.DISCARDING,
        )
        return rows | tiebeam.Aggregate(group_by="key", fields=["sum(second)"])

    totals = collections.Counter()
    for key, total in runner.run(build).rows:
        totals[key] += total
    assert totals == {"a": 48, "b": 25}


def test_an_endless_input_needs_windows(runner):
    numbers = runner.pipeline() | tiebeam.GenerateSequence(rate=10)
    with pytest.raises(Exception, match="apply WindowInto or a trigger first"):
        numbers | tiebeam.Aggregate(fields=["count(*)"])


def aggregate_paced(runner, end, window_seconds, fields):
    """A row for each window of a sequence that gives 100 numbers a second."""

    def build(pipeline):
        return (
            pipeline
            | tiebeam.GenerateSequence(end=end, rate=100)
            | beam.WindowInto(window.FixedWindows(window_seconds))
            | tiebeam.Aggregate(fields=fields)
        )

    return runner.run(build).rows


@pytest.mark.portable
def test_a_paced_sequence_fills_each_window_once(runner):
    rows = sorted(aggregate_paced(runner, 250, 1, ["min(value)", "max(value)", "count(*)"]))
    assert [first for first, _, _ in rows] == [0, *(last + 1 for _, last, _ in rows[:-1])]
    assert all(count == last - first + 1 for first, last, count in rows)
    assert {count for _, _, count in rows[1:-1]} == {100}
    assert rows[-1][1] == 249


@pytest.mark.portable
def test_the_future_half_of_a_paced_sequence_makes_no_row_late(runner):
    """Split off, that half would report a watermark at once, which Prism takes for the step's."""
    assert sum(count for (count,) in aggregate_paced(runner, 300, 0.05, ["count(*)"])) == 300


@pytest.mark.portable
def test_windows_of_an_endless_sequence_close(runner, tmp_path):
    if runner.name not in ("prism", "flink"):
        pytest.skip(f"{runner.name} does not advance watermarks while a source runs")

    def save(row):
        (tmp_path / f"{row.first}-{row.n}").touch()

    # Otherwise Flink can stall when a checkpoint falls inside a step's only bundle.
    pipeline = runner.pipeline(
        streaming=True, checkpointing_interval=1000, finish_bundle_before_checkpointing=True
    )
    (
        pipeline
        | tiebeam.GenerateSequence(rate=50)
        | beam.WindowInto(window.FixedWindows(1))
        | tiebeam.Aggregate(fields=["min(value) AS first", "count(DISTINCT value) AS n"])
        | beam.Map(save)
    )

    def first_windows():
        """Windows that close together can be saved in any order."""
        found = sorted(tuple(map(int, file.name.split("-"))) for file in tmp_path.iterdir())
        starts = itertools.accumulate((count for _, count in found[:3]), initial=0)
        return [first for first, _ in found[:4]] == list(starts) and found[:3]

    job = pipeline.run()
    try:
        windows = wait_until(first_windows, timeout=120)
    finally:
        job.cancel()

    second_start = windows[0][1]
    assert windows == [(0, second_start), (second_start, 50), (second_start + 50, 50)]
