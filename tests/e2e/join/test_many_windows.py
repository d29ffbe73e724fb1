"""Rows of many windows arrive mixed together, which must not repeat the work on the other side."""

import apache_beam as beam
from apache_beam.transforms.window import FixedWindows

from e2e.join.helpers import Table, join, metric, windowed
from support import assert_same_rows

SECONDS = FixedWindows(1)


def places(label, rows):
    """Each row's key, after its window's start."""
    return rows | label >> beam.Map(
        lambda row, where=beam.DoFn.WindowParam: (int(where.start), row.k)
    )


def test_each_window_has_its_own_broadcast(runner):
    # Rows this wide fill several blocks in each window.
    fields = {"k": int, "time": int, "text": str}
    left = Table(fields, [(n % 50, n % 3, "x" * 10_000) for n in range(900)])
    right = Table(fields, [(k, time, "") for time in range(3) for k in range(time, 50)])

    def build(pipeline):
        sides = [windowed(t.read(pipeline), n, SECONDS) for n, t in (("l", left), ("r", right))]
        return places("Places", join("Join", *sides, on="k"))

    outcome = runner.run(build)
    assert_same_rows(outcome.rows, [(time, k) for k, time, _ in left.rows if k >= time])
    assert metric(outcome, "Join", "join_broadcasts") == 3


def test_a_spilled_table_is_read_once_for_many_windows(runner):
    table = Table({"k": int}, [(k * k,) for k in range(2000)])
    passes_by_windows = {1: 1, 30: 1, 1100: 2}  # Up to 1024 windows share a pass.

    def events(window_count):
        return Table({"k": int, "time": int}, [(n * n, n % window_count) for n in range(1500)])

    def build(pipeline):
        right = table.read(pipeline)
        outputs = {}
        for count in passes_by_windows:
            left = windowed(events(count).read(pipeline), count, SECONDS)
            rows = join(f"Join{count}", left, right, on="k", memory_limit_bytes=10_000)
            outputs[count] = places(f"Places{count}", rows)
        return outputs

    outcome = runner.run(build)
    for count, passes in passes_by_windows.items():
        assert_same_rows(outcome.rows[count], [(time, k) for k, time in events(count).rows])
        rows_in = metric(outcome, f"Join{count}", "join_task_rows").sum
        assert rows_in == 1500 + len(table.rows) * (1 + passes)
