"""A group's timestamp is the one that Beam's own grouping would give it."""

import apache_beam as beam
import pytest
from apache_beam.transforms import window

import support

EARLIEST = window.TimestampCombiner.OUTPUT_AT_EARLIEST
LATEST = window.TimestampCombiner.OUTPUT_AT_LATEST
# Rows of a key and a time in seconds. There are more than one batch holds.
CLICKS = [("a", 4), ("a", 1), *[("a", 2)] * 3000, ("a", 7), ("a", 3), ("a", 12), ("b", 9)]


def timed_results(runner, rows, window_fn, combiner, transform):
    def build(p):
        typed = support.typed_rows(p, {"key": str, "time": int}, rows)
        stamp = beam.Map(lambda row: window.TimestampedValue(row, row.time))
        return (
            typed
            | stamp.with_output_types(typed.element_type)
            | beam.WindowInto(window_fn, timestamp_combiner=combiner)
            | transform
            | beam.Map(lambda row, at=beam.DoFn.TimestampParam: (row[0], int(at)))
        )

    return sorted(runner.run(build).rows)


@pytest.mark.parametrize(
    ("window_fn", "combiner", "expected"),
    [
        (window.FixedWindows(10), EARLIEST, [("a", 1), ("a", 12), ("b", 9)]),
        (window.FixedWindows(10), LATEST, [("a", 7), ("a", 12), ("b", 9)]),
        (window.Sessions(4), LATEST, [("a", 7), ("a", 12), ("b", 9)]),
    ],
)
def test_each_group_has_its_own_timestamp(runner, service, window_fn, combiner, expected):
    distinct = service.transform("distinct", fields="key")
    assert timed_results(runner, CLICKS, window_fn, combiner, distinct) == expected


@pytest.mark.parametrize(("combiner", "time"), [(EARLIEST, 1), (LATEST, 12)])
def test_an_aggregate_without_keys_has_its_rows_timestamp(runner, service, combiner, time):
    count = service.transform("aggregate", fields="count(*) AS n")
    found = timed_results(runner, CLICKS, window.GlobalWindows(), combiner, count)
    assert found == [(len(CLICKS), time)]


def test_an_empty_input_still_gives_its_one_row(runner, service):
    count = service.transform("aggregate", fields="count(*) AS n")
    found = timed_results(runner, [], window.GlobalWindows(), EARLIEST, count)
    assert [n for n, _ in found] == [0]
