"""The output's schema, and the joins that are refused before they run."""

import apache_beam as beam
import numpy as np
import pytest
from apache_beam.transforms import trigger, window
from apache_beam.typehints.schemas import schema_from_element_type

import tiebeam
from e2e.join.helpers import Table, join

LEFT = Table({"a": str, "k": np.int32, "v": int}, [])
RIGHT = Table({"k": int, "v": float, "v_right": bool, "m": dict[str, int]}, [])
MINUTES = {"windowfn": window.FixedWindows(60)}
SESSIONS = {"windowfn": window.Sessions(60)}
EARLY = {
    "trigger": trigger.AfterWatermark(early=trigger.AfterCount(1)),
    "accumulation_mode": trigger.AccumulationMode.DISCARDING,
}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"on": "k"}, "k a v v_right_right v_right m"),
        ({"on": "k", "type": "left"}, "k a v v_right_right? v_right? m?"),
        ({"on": "k", "type": "right"}, "k a? v? v_right_right v_right m"),
        ({"on": "K", "type": "outer"}, "k a? v? v_right_right? v_right? m?"),
        ({"on": "k", "type": "anti"}, "k a v"),
        ({"on": "k", "right_suffix": "2"}, "k a v v2 v_right m"),
        ({"on": "k", "right_prefix": "r_"}, "k a v r_v v_right m"),
        ({"on": "k", "right_prefix": "r", "right_suffix": "s"}, "k a v rvs v_right m"),
        ({"left_on": "v", "right_on": "k"}, "a k v k_right v_right_right v_right m"),
        ({"left_on": "v", "right_on": "k", "type": "semi"}, "a k v"),
    ],
)
def test_output_fields(runner, options, expected):
    pipeline = runner.pipeline()
    rows = join("Join", LEFT.read(pipeline), RIGHT.read(pipeline), **options)
    fields = schema_from_element_type(rows.element_type).fields
    assert " ".join(field.name + "?" * field.type.nullable for field in fields) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the keys with on"),
        ({"on": "k", "left_on": "k", "right_on": "k"}, "not both"),
        ({"left_on": ["k", "v"], "right_on": "k"}, "left_on names 2 keys and right_on names 1"),
        ({"on": ["k", "k"]}, "names k twice"),
        ({"on": "a"}, "the right input: .*a"),
        ({"on": "v"}, r"left key v \(BIGINT\) with the right key v \(DOUBLE\); CAST"),
        ({"left_on": "a", "right_on": "k"}, r"\(STRING\) with the right key k \(BIGINT\)"),
        ({"on": "k", "right_suffix": ""}, "both inputs have a field 'v'; give right_prefix"),
        ({"on": "k", "skew_factor": 0.5}, "skew_factor must be at least 1"),
        ({"on": "k", "num_partitions": 10**6}, "num_partitions must be at most 16384"),
        ({"on": "k", "salt_factor": 65}, "salt_factor must be at most 64"),
    ],
)
def test_wrong_options(runner, options, message):
    pipeline = runner.pipeline()
    with pytest.raises(tiebeam.TiebeamError, match=message):
        join("Join", LEFT.read(pipeline), RIGHT.read(pipeline), **options)


def test_a_map_is_no_key(runner):
    rows = RIGHT.read(runner.pipeline())
    with pytest.raises(tiebeam.TiebeamError, match="m cannot be a key: it holds a MAP"):
        join("Join", rows, rows, on="m")


def source(pipeline, label, end, windowing):
    rows = pipeline | label >> tiebeam.GenerateSequence(end=end)
    return rows | f"Window {label}" >> beam.WindowInto(**windowing) if windowing else rows


STREAM, BOUNDED = None, 10


@pytest.mark.parametrize(
    ("left", "right", "options", "message"),
    [
        ((STREAM, None), (STREAM, None), {}, "global window never finish.*WindowInto"),
        ((STREAM, MINUTES), (STREAM, None), {}, "right has the global window.*same windows"),
        ((BOUNDED, MINUTES), (BOUNDED, SESSIONS), {}, "60000 ms.*sessions.*same windows"),
        ((STREAM, MINUTES), (STREAM, MINUTES | EARLY), {}, "right input's trigger.*default"),
        ((STREAM, MINUTES | {"allowed_lateness": 5}), (STREAM, MINUTES), {}, "lateness to 0"),
        ((STREAM, MINUTES), (STREAM, MINUTES), {"strategy": "broadcast"}, "only a bounded table"),
        ((STREAM, None), (BOUNDED, None), {"type": "full"}, "rows of the right input never match"),
        ((BOUNDED, None), (STREAM, None), {"type": "semi"}, "rows of the left input never match"),
        ((STREAM, None), (BOUNDED, None), {"strategy": "shuffle"}, "table must be broadcast"),
        ((BOUNDED, SESSIONS), (BOUNDED, SESSIONS), {"strategy": "salted"}, "auto or shuffle"),
    ],
)
def test_joins_that_cannot_be_right(runner, left, right, options, message):
    pipeline = runner.pipeline()
    sides = source(pipeline, "Left", *left), source(pipeline, "Right", *right)
    with pytest.raises(tiebeam.TiebeamError, match=message):
        join("Join", *sides, on="value", **options)
