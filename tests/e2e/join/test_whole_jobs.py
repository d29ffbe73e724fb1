"""Chains of joins: which steps fuse, and which columns cross a shuffle."""

import decimal

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner.execution import GroupingBuffer
from apache_beam.transforms.external import SchemaAwareExternalTransform

import support
import tiebeam
from e2e.join.helpers import Table, join, metric, numbers, totals
from support import assert_same_rows

NO_LOOKUP = {"broadcast_threshold_bytes": 0}
NOISE = "CAST(sin(value) AS STRING) AS noise"


def star(pipeline, count, join_with=join):
    rows = numbers(pipeline, "Facts", 1000, *(f"value % {n + 2} AS k{n}" for n in range(count)))
    for n in range(count):
        table = numbers(pipeline, f"Table{n}", n + 2, f"value AS k{n}", f"value * 2 AS v{n}")
        rows = join_with(f"Join{n}", rows, table, on=f"k{n}")
    return totals("Star", rows, "count(*)", f"sum({' + '.join(f'v{n}' for n in range(count))})")


def star_total(count):
    return [(1000, sum(2 * (value % (n + 2)) for value in range(1000) for n in range(count)))]


@pytest.mark.portable
def test_twelve_lookups_are_one_stage(runner, monkeypatch):
    with support.serve(env={"TIEBEAM_LOG_LEVEL": "debug"}) as service:
        monkeypatch.setenv("TIEBEAM_ADDRESS", service.address)
        assert runner.run(lambda pipeline: star(pipeline, 12)).rows == star_total(12)
        stages = [line for line in service.log().splitlines() if "LookUp" in line]
    assert stages
    for steps in stages:
        assert steps.count("LookUpLeft") == 12
        assert "Facts/" in steps
        assert "TotalStar/" in steps


@pytest.mark.portable
def test_twelve_joins_of_a_client_that_gives_no_estimates(runner, service):
    def stock_join(label, left, right, on):
        transform = SchemaAwareExternalTransform(
            "beam:schematransform:tiebeam:join:v1", service.address, on=on
        )
        return {"left": left, "right": right} | label >> transform

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIEBEAM_ADDRESS", service.address)
        assert runner.run(lambda pipeline: star(pipeline, 12, stock_join)).rows == star_total(12)


@pytest.mark.portable
def test_a_table_made_from_the_rows_that_look_it_up(runner):
    """Neither the runner's scheduling nor a moved side input may make a step wait for itself."""

    def build(pipeline):
        rows = Table({"k": int, "v": int}, [(n % 3, n) for n in range(9)]).read(pipeline)
        for step in "ab":
            sums = rows | step >> tiebeam.Aggregate(group_by="k", fields=f"sum(v) AS {step}")
            rows = join(f"Join {step}", rows, sums, on="k", type="left")
        return rows | tiebeam.Select(["v", "a + b AS c"])

    assert_same_rows(runner.run(build).rows, [(n, 2 * (9 + n % 3 * 3)) for n in range(9)])


@pytest.mark.portable
def test_a_later_lookup_does_not_cut_the_stage_of_an_earlier_one(runner):
    def build(pipeline):
        rows = numbers(pipeline, "Rows", 9, "value % 3 AS k", "value AS v")
        sums = rows | tiebeam.Aggregate(group_by="k", fields="sum(v) AS total")
        tens = numbers(pipeline, "Tens", 3, "value AS k", "value * 10 AS ten")
        rows = join("First", rows | tiebeam.Filter("v > 5"), tens, on="k")
        return join("Second", rows, sums, on="k", type="left") | tiebeam.Select(["ten", "total"])

    assert_same_rows(runner.run(build).rows, [(0, 9), (10, 12), (20, 15)])


@pytest.mark.portable
def test_two_tables_that_are_looked_up_in_each_other(runner):
    """If each lookup were fused with its source, each stage would wait for the other."""

    def build(pipeline):
        a, b = (numbers(pipeline, name, n, "value AS k") for name, n in (("A", 3), ("B", 5)))
        return {
            "only a": join("Only a", a, b, on="k", type="anti"),
            "only b": join("Only b", b, a, on="k", type="anti"),
        }

    rows = runner.run(build).rows
    assert (rows["only a"], sorted(rows["only b"])) == ([], [(3,), (4,)])


@pytest.mark.portable
def test_a_lookup_and_a_python_side_input_that_cross(runner):
    def build(pipeline):
        table = Table({"k": int}, [(0,)]).read(pipeline)
        rows = numbers(pipeline, "Rows", 30, "value AS k")
        return {
            "found": join("Join", rows, table, on="k"),
            "seen": table | beam.Map(lambda _, side: len(side), beam.pvalue.AsList(rows)),
        }

    assert runner.run(build).rows == {"found": [(0,)], "seen": [30]}


@pytest.mark.portable
def test_unread_fields_are_harmless_where_rows_meet_the_runner(runner):
    """They cannot be null, and a value that stood in for one must not be computed with."""
    fields = {"k": int, "n": int, "text": str, "tags": list[str], "price": decimal.Decimal}
    left = Table(fields, [(k, k + 1, "x", ["y"], decimal.Decimal("1.5")) for k in range(5)])

    def build(pipeline):
        rows = join(
            "Join",
            left.read(pipeline),
            numbers(pipeline, "R", 3, "value AS k"),
            on="k",
            **NO_LOOKUP,
        )
        rows |= "Divide" >> tiebeam.Select(["*", "6 % n AS rest"])
        # As the table and as the rows of one lookup, they cannot stay in one stage.
        return totals("Pairs", join("Self", rows, rows, on="k"), "count(*)", "sum(k)")

    assert runner.run(build).rows == [(3, 3)]


@pytest.mark.parametrize("strategy", ["auto", "shuffle"])
def test_only_the_columns_that_are_read_cross_a_shuffle(runner, strategy):
    def build(pipeline):
        sides = [numbers(pipeline, name, 20_000, "value AS k", NOISE) for name in "ab"]

        def joined(label):
            once = join(label, *sides, on="k", strategy=strategy, **NO_LOOKUP)
            twice = join(f"{label} again", once, sides[0], on="k", strategy=strategy, **NO_LOOKUP)
            return twice | f"Some {label}" >> tiebeam.Filter("k < 3")

        return {
            "count": totals("Rows", joined("count"), "count(*)"),
            "one": totals("Noise", joined("one"), "count(DISTINCT noise)"),
            "python": joined("python") | beam.Map(lambda row: len(set(row[1:]))),
        }

    outcome = runner.run(build)
    assert outcome.rows == {"count": [(3,)], "one": [(3,)], "python": [1] * 3}
    count, one, every = (metric(outcome, label, "join_shuffled_bytes") for label in outcome.rows)
    assert 2 * count < one < 0.7 * every


def test_a_table_that_outgrows_its_estimate_gives_the_same_rows(runner, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("k,v\n1,1\n")

    def build(pipeline):
        sides = numbers(pipeline, "Rows", 50_000, "value AS k"), pipeline | tiebeam.ReadCsv(table)
        rows = join("Join", *sides, on="k", memory_limit_bytes=100_000)
        table.write_text("k,v\n" + "".join(f"{k},{k % 2}\n" for k in range(40_000)))
        return totals("Pairs", rows, "count(*)", "sum(v)")

    outcome = runner.run(build)
    assert outcome.rows == [(40_000, 20_000)]
    assert metric(outcome, "Join", "join_shuffled_bytes") == 0
    assert metric(outcome, "Join", "join_spilled_bytes") > 0


@pytest.mark.parametrize("join_type", ["inner", "left"])
def test_lookups_of_dense_keys(runner, join_type):
    least, most = -(2**63), 2**63 - 1
    probes = [least, -3, -2, -1, 0, 1, 2, 3, most, None]
    tables = {"whole": [-1, 0, 1], "gaps": [-2, 2], "edge": [most - 1, most], "wide": [least, most]}

    def build(pipeline):
        rows = Table({"k": int | None, "pad": str}, [(k, "x" * 50) for k in probes]).read(pipeline)
        return {
            name: join(
                name,
                rows,
                Table({"k": int, "v": str}, [(k, str(k)) for k in keys]).read(pipeline),
                on="k",
                type=join_type,
            )
            | f"Pick {name}" >> tiebeam.Select(["k", "v"])
            for name, keys in tables.items()
        }

    for name, rows in runner.run(build).rows.items():
        expected = [(k, str(k) if k in tables[name] else None) for k in probes]
        assert_same_rows(rows, [row for row in expected if row[1] or join_type == "left"])


@pytest.mark.parametrize("workers", [1, 3])
def test_blocks_do_not_pass_through_the_runner(runner, monkeypatch, workers):
    grouped, append = [], GroupingBuffer.append
    monkeypatch.setattr(
        GroupingBuffer, "append", lambda self, data: (grouped.append(len(data)), append(self, data))
    )

    def build(pipeline):
        sides = [numbers(pipeline, name, 200_000, "value AS k", NOISE) for name in "ab"]
        rows = join("Join", *sides, on="k", **NO_LOOKUP)
        return totals("Pairs", rows, "count_if(noise = noise_right)")

    outcome = runner.run(build, direct_num_workers=workers, direct_running_mode="multi_threading")
    assert outcome.rows == [(200_000,)]
    assert sum(grouped) < metric(outcome, "Join", "join_shuffled_bytes") / 10


def shuffles_in(log):
    """How many of an aggregate's shuffles the runner made: each ends a stage after Combine."""
    stages = {line.split(" runs: ")[1] for line in log.splitlines() if " runs: " in line}
    return sum("/Combine" in steps and "/Merge" not in steps for steps in stages)


@pytest.mark.portable
@pytest.mark.parametrize(
    ("join_type", "key", "shuffles"),
    [("inner", "k", 0), ("inner", "k % 2", 1), ("left", "k", 1)],
    ids=["same key", "another key", "null keys are spread"],
)
def test_rows_are_not_shuffled_again_by_the_same_key(runner, monkeypatch, join_type, key, shuffles):
    def build(pipeline):
        left = numbers(pipeline, "Left", 900, "nullif(value % 3, 0) AS id")
        right = numbers(pipeline, "Right", 3, "value AS id")
        return (
            join("Join", left, right, on="id", type=join_type, strategy="shuffle")
            | tiebeam.Select(["1 AS one", "id AS k"])
            | tiebeam.Aggregate(group_by=f"{key} AS k", fields="sum(one) AS n")
            | "Counts" >> tiebeam.Select(["n"])
        )

    with support.serve(env={"TIEBEAM_LOG_LEVEL": "debug"}) as service:
        monkeypatch.setenv("TIEBEAM_ADDRESS", service.address)
        assert runner.run(build).rows == [(300,)] * (3 if join_type == "left" else 2)
        assert shuffles_in(service.log()) == shuffles


@pytest.mark.portable
def test_groups_that_stay_in_their_bundle_go_to_disk(runner):
    if runner.name != "flink":
        pytest.skip("needs a runner with no stash, and one is enough")
    wide = " || ".join(f"CAST(sin(value + {n}) AS STRING)" for n in range(0, 10**7, 10**6))

    def build(pipeline):
        rows = numbers(pipeline, "Rows", 300_000, "value AS k", f"{wide} AS text")
        rows |= "Once" >> tiebeam.Aggregate(
            group_by="k", fields="min(text) AS text", num_partitions=1
        )
        rows |= "Twice" >> tiebeam.Aggregate(group_by=["k", "text"])
        return totals("Groups", rows, "count(*)", "sum(k)")

    assert runner.run(build).rows == [(300_000, sum(range(300_000)))]
