"""Inputs that have broken other engines' joins, under every plan."""

import datetime
import decimal
import math
import struct

import numpy as np
import pytest

import tiebeam
from e2e.join.helpers import MAYBE_INT, PLANS, Table, join, metric, numbers, totals
from support import assert_same_rows

KILOBYTE = "x" * 1000


def join_by_every_plan(runner, left, right, then=lambda label, rows: rows, **options):
    """`left` and `right` take a pipeline. Each join's label is the name of its plan."""

    def build(pipeline):
        sides = left(pipeline), right(pipeline)
        return {
            name: then(name, join(name, *sides, **plan, **options)) for name, plan in PLANS.items()
        }

    return runner.run(build)


def assert_every_plan_gives(outcome, expected):
    for rows in outcome.rows.values():
        assert_same_rows(rows, expected)


def test_full_join_of_a_key_larger_than_the_memory_limit(runner):
    def count_by_key(label, rows):
        fields = ["count(*) AS n", "count(r) AS with_right", "sum(length(text)) AS size"]
        return rows | f"Count {label} rows" >> tiebeam.Aggregate(group_by="k", fields=fields)

    left_fields = "CASE WHEN value = 0 THEN 2 ELSE 1 END AS k", f"'{KILOBYTE}' AS text"
    outcome = join_by_every_plan(
        runner,
        lambda p: numbers(p, "Left", 300_001, *left_fields),
        Table({"k": int, "r": int}, [(1, 0), (3, 0)]).read,
        count_by_key,
        on="k",
        type="full",
        memory_limit_bytes=128 << 20,
    )
    expected = [(1, 300_000, 300_000, 300_000_000), (2, 1, 0, 1000), (3, 1, 1, None)]
    assert_every_plan_gives(outcome, expected)


def test_a_key_hot_on_both_sides_is_spread_over_a_grid(runner):
    def count_pairs(label, rows):
        pairs = rows | f"Distinct {label} pairs" >> tiebeam.Distinct()
        return totals(f"{label} rows", rows, "count(*)"), totals(
            f"{label} pairs", pairs, "count(*)"
        )

    def build(pipeline):
        sides = [numbers(pipeline, name, 1000, "7 AS k", f"value AS {name}") for name in "ab"]
        return {
            (name, i): total
            for name, plan in PLANS.items()
            for i, total in enumerate(count_pairs(name, join(name, *sides, on="k", **plan)))
        }

    outcome = runner.run(build)
    assert_every_plan_gives(outcome, [(1_000_000,)])
    tasks = metric(outcome, "adaptive", "join_task_rows")
    assert (tasks.count, tasks.min, tasks.max) == (64, 250, 250)


def test_null_keys_match_nothing_and_are_not_gathered(runner):
    left = Table({"k": MAYBE_INT}, [(None,)] * 10_000 + [(1,)])
    right = Table({"k": MAYBE_INT, "r": str}, [(None, "null"), (1, "one")])
    outcome = join_by_every_plan(runner, left.read, right.read, on="k", type="left")
    assert_every_plan_gives(outcome, [(None, None)] * 10_000 + [(1, "one")])
    for name in ("adaptive", "shuffle", "salted"):
        assert metric(outcome, name, "join_task_rows").max < 200
    assert metric(outcome, "auto", "join_shuffled_bytes") == 0


def test_zeros_and_nans_match_whatever_their_bits(runner):
    (other_nan,) = struct.unpack(">d", bytes.fromhex("fff8000000000123"))
    left = Table({"k": float, "l": str}, [(-0.0, "zero"), (math.nan, "nan")])
    right = Table({"k": float, "r": str}, [(0.0, "zero"), (other_nan, "nan")])
    outcome = join_by_every_plan(runner, left.read, right.read, on="k")
    assert_every_plan_gives(outcome, [(0.0, "zero", "zero"), (math.nan, "nan", "nan")])


@pytest.mark.parametrize(
    ("join_type", "unmatched"), [("inner", []), ("full", [(4294967295,)])], ids=["inner", "full"]
)
def test_integer_keys_match_across_widths(runner, join_type, unmatched):
    left = Table({"k": np.int32}, [(-1,), (5,)])
    right = Table({"k": int}, [(-1,), (5,), (4294967295,)])
    outcome = join_by_every_plan(runner, left.read, right.read, on="k", type=join_type)
    assert_every_plan_gives(outcome, [(-1,), (5,), *unmatched])


def test_each_join_of_a_chain_finds_the_hot_key(runner):
    def build(pipeline):
        a = numbers(pipeline, "A", 10_000, "1 AS k")
        b, c = (numbers(pipeline, name, 1, "1 AS k", f"'{name}' AS {name}") for name in "bc")
        return {
            name: join(f"{name} 2", join(f"{name} 1", a, b, on="k", **plan), c, on="k", **plan)
            for name, plan in PLANS.items()
        }

    outcome = runner.run(build)
    assert_every_plan_gives(outcome, [(1, "b", "c")] * 10_000)
    for step in "12":
        assert metric(outcome, f"auto {step}", "join_broadcasts") == 1
        assert metric(outcome, f"adaptive {step}", "join_hot_keys") == 1
        assert metric(outcome, f"adaptive {step}", "join_task_rows").max < 200
        assert metric(outcome, f"shuffle {step}", "join_task_rows").max == 10_001


def test_a_chain_of_ten_joins(runner):
    def build(pipeline):
        rows = numbers(pipeline, "Start", 1000, "value AS k0")
        for i in range(10):
            step = numbers(pipeline, f"Step{i}", 1005, f"value AS k{i}", f"value + 1 AS k{i + 1}")
            rows = join(f"Join{i}", rows, step, on=f"k{i}", broadcast_threshold_bytes=i % 2 << 20)
        return rows | tiebeam.Select(["k0", "k10"])

    assert_same_rows(runner.run(build).rows, [(k, k + 10) for k in range(996)])


def test_a_table_joins_itself(runner):
    def build(pipeline):
        people = Table({"id": int, "boss": MAYBE_INT}, [(1, None), (2, 1), (3, 1)]).read(pipeline)
        return join("Join", people, people, left_on="boss", right_on="id")

    assert_same_rows(runner.run(build).rows, [(2, 1, 1, None), (3, 1, 1, None)])


def test_any_type_is_a_payload_and_decimals_match_across_scales(runner):
    fields = {"k": int, "data": bytes, "tags": list[str], "scores": dict[str, float], "ok": bool}
    payload = (b"\x00\xff", ["a", ""], {"x": -1.5}, True)

    def left(pipeline):
        rows = Table(fields, [(1, *payload), (2, b"", [], {}, False)]).read(pipeline)
        return rows | tiebeam.Select(["CAST(k AS DECIMAL(9,1)) AS d", *list(fields)[1:]])

    def right(pipeline):
        day = "DATE '2031-02-03' AS day"
        return numbers(pipeline, "Right", 2, "CAST(value AS DECIMAL(12,3)) AS d", day)

    outcome = join_by_every_plan(runner, left, right, on="d", type="full")
    day = datetime.date(2031, 2, 3)
    expected = [
        (decimal.Decimal(0), None, None, None, None, day),
        (decimal.Decimal(1), *payload, day),
        (decimal.Decimal(2), b"", [], {}, False, None),
    ]
    assert_every_plan_gives(outcome, expected)
