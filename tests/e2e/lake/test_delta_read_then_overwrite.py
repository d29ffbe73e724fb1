"""A job that overwrites the table that it reads, while another writer appends to it."""

import shutil

import apache_beam as beam
import pytest

import tiebeam
from e2e.lake.delta_helpers import their_ids, they_append
from support import typed_rows


@pytest.fixture
def table(tmp_path):
    they_append(tmp_path / "t", [1, 2])
    return tmp_path / "t"


def appending_meanwhile(rows, table):
    def append(row):
        if row.id == 1:
            they_append(table, [3])
        return row

    return rows | beam.Map(append).with_output_types(rows.element_type)


def hold_back_the_write(pipeline):
    """Makes the write's own first step run after the read, as a runner is free to."""
    original = pipeline.to_runner_api

    def reordered(*args, **kwargs):
        proto = original(*args, **kwargs)
        steps = {
            step.unique_name.rsplit("/", 1)[-1]: step
            for step in proto.components.transforms.values()
        }
        # Begin ignores its element, so it can wait for the one that the append gives.
        [late] = steps["Late"].outputs.values()
        [tag] = steps["Begin"].inputs
        steps["Begin"].inputs[tag] = late
        return proto

    pipeline.to_runner_api = reordered


@pytest.mark.parametrize("client", ["package", "stock"])
def test_an_append_after_the_reads_plan_is_a_conflict(runner, service, table, tmp_path, client):
    (link := tmp_path / "link").symlink_to(table)

    def call(name, **options):
        return (tiebeam.Transform if client == "package" else service.transform)(name, **options)

    def build(pipeline):
        rows = appending_meanwhile(pipeline | "Read" >> call("read_delta", path=str(table)), table)
        rows | "Late" >> beam.Map(lambda _: b"").with_output_types(bytes)
        rows | "Write" >> call("write_delta", path=f"{link}/", mode="overwrite")
        hold_back_the_write(pipeline)

    with pytest.raises(
        RuntimeError, match="conflict: another writer changed its rows in version 1"
    ):
        runner.run(build)
    assert their_ids(table) == [1, 2, 3]


def test_a_job_that_reads_two_tables_conflicts_only_on_the_one_it_overwrites(
    runner, table, tmp_path
):
    they_append(other := tmp_path / "other", [1, 2])

    def merge(changed):
        def build(p):
            left = appending_meanwhile(p | "A" >> tiebeam.ReadDelta(changed), changed)
            sides = {"left": left, "right": p | "B" >> tiebeam.ReadDelta(table)}
            sides | tiebeam.Join(on="id") | tiebeam.WriteDelta(table, mode="overwrite")

        runner.run(build)

    merge(other)
    with pytest.raises(RuntimeError, match="changed its rows in version 2"):
        merge(table)
    assert their_ids(table) == [1, 2, 3]


def test_the_same_pipeline_runs_again_on_a_table_that_has_changed(runner, table):
    pipeline = runner.pipeline()
    doubled = pipeline | tiebeam.ReadDelta(table) | tiebeam.Select(["id * 2 AS id"])
    doubled | tiebeam.WriteDelta(table, mode="overwrite")
    for number in (3, 5):
        they_append(table, [number])
        pipeline.run().wait_until_finish()
    assert their_ids(table) == [4, 8, 10, 12]


def test_an_old_version_or_a_copy_may_replace_the_table(runner, table, tmp_path):
    copy = shutil.copytree(table, tmp_path / "copy")
    for source in (tiebeam.ReadDelta(table, version=0), tiebeam.ReadDelta(copy)):
        they_append(table, [3])
        runner.run(lambda p, read=source: p | read | tiebeam.WriteDelta(table, mode="overwrite"))
        assert their_ids(table) == [1, 2]


def test_an_overwrite_that_reads_nothing_ignores_what_came_before_it_ran(runner, table):
    pipeline = runner.pipeline()
    typed_rows(pipeline, {"id": int}, [(9,)]) | tiebeam.WriteDelta(table, mode="overwrite")
    they_append(table, [3])
    pipeline.run().wait_until_finish()
    assert their_ids(table) == [9]
