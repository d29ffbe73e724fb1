"""Windowed input on FnApiRunner, which runs a stream that ends as it would a batch."""

import apache_beam as beam
import pytest
from apache_beam.transforms import trigger, window

import tiebeam
from e2e.lake.delta_helpers import IDS, ids, latest, preview, their_ids
from support import typed_rows


def timed(pipeline, seconds, windows, *, is_stream, **triggers):
    rows = typed_rows(pipeline, IDS, [(second,) for second in seconds])
    stamp = beam.Map(lambda row: window.TimestampedValue(row, row.id))
    rows = rows | stamp.with_output_types(rows.element_type) | beam.WindowInto(windows, **triggers)
    rows.is_bounded = not is_stream
    return rows


def write_stream(runner, path, seconds, **options):
    def build(pipeline):
        rows = timed(pipeline, seconds, window.FixedWindows(10), is_stream=True)
        return rows | tiebeam.WriteDelta(path, **options)

    return runner.run(build, direct_runner_bundle_repeat=1, allow_unsafe_triggers=True).rows


def test_a_batch_in_windows_is_one_commit(runner, tmp_path):
    def build(pipeline):
        rows = timed(pipeline, range(40), window.Sessions(1), is_stream=False)
        return rows | tiebeam.WriteDelta(tmp_path)

    assert [row[1:4] for row in runner.run(build).rows] == [(0, 1, 40)]


def test_each_window_commits_once_however_often_it_is_retried(runner, tmp_path):
    seconds = range(199, -1, -5)
    write_stream(runner, tmp_path, seconds)
    assert latest(tmp_path) == 19
    assert ids(tmp_path) == their_ids(tmp_path) == sorted(seconds)


def test_a_window_that_finishes_after_a_later_one_still_commits(runner, tmp_path):
    write_stream(runner, tmp_path, [25], commit_id="clicks")
    write_stream(runner, tmp_path, [5, 15, 25], commit_id="clicks")
    assert (latest(tmp_path), ids(tmp_path)) == (2, [5, 15, 25])


def test_a_window_that_comes_again_with_other_rows_is_not_skipped(runner, tmp_path):
    write_stream(runner, tmp_path, [0, 1, 2], commit_id="clicks")
    for seconds in ([0, 1, 2, 3, 4], [0, 1, 3]):
        with pytest.raises(RuntimeError, match="window from 1970-01-01 00:00:00: it was written"):
            write_stream(runner, tmp_path, seconds, commit_id="clicks")
    assert ids(tmp_path) == [0, 1, 2]


EARLY = {
    "trigger": trigger.AfterWatermark(early=trigger.AfterCount(1)),
    "accumulation_mode": trigger.AccumulationMode.DISCARDING,
}


@pytest.mark.parametrize(
    ("windows", "triggers", "mode", "message"),
    [
        (window.GlobalWindows(), {}, "append", "into fixed windows first"),
        (window.FixedWindows(10), EARLY, "append", "default trigger"),
        (window.FixedWindows(10), {}, "overwrite", "can only be appended"),
    ],
)
def test_a_stream_that_has_no_clear_commits_is_refused(
    runner, tmp_path, windows, triggers, mode, message
):
    rows = timed(runner.pipeline(), [1], windows, is_stream=True, **triggers)
    with pytest.raises(tiebeam.TiebeamError, match=message):
        rows | tiebeam.WriteDelta(tmp_path, mode=mode)


def test_files_of_a_window_that_comes_again_are_kept_finished_or_refused(runner, tmp_path):
    def write(seconds):
        def build(pipeline):
            rows = timed(pipeline, seconds, window.FixedWindows(10), is_stream=True)
            return rows | tiebeam.WriteParquet(tmp_path / "part")

        return [row[1] for row in runner.run(build, allow_unsafe_triggers=True).rows]

    def found():
        return sorted(row["id"] for row in preview("read_parquet", tmp_path))

    assert write([1, 2]) == [2]
    assert (write([2, 1, 15]), found()) == ([1], [1, 2, 15])
    with pytest.raises(RuntimeError, match="not known to hold the rows that its window has now"):
        write([1, 3])

    # As a job leaves it that dies before the last step of its commit.
    marker = min(tmp_path.glob("_SUCCESS-*"))
    staging = tmp_path / f".tiebeam-part{marker.name.removeprefix('_SUCCESS')}.parquet"
    staging.mkdir(exist_ok=True)
    marker.rename(staging / "commit-of-a-dead-job")
    assert "unfinished" in preview("read_parquet", tmp_path, status=1)
    assert (write([1, 2]), found()) == ([2], [1, 2, 15])
