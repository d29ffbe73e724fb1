"""Commits that race, die, or lose their answer. delta_faults.c brings each about."""

import concurrent.futures
import contextlib
import dataclasses
import itertools
import shutil
import time
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest

import support
import tiebeam
from e2e.lake.delta_helpers import (
    IDS,
    actions,
    column,
    commit,
    ids,
    latest,
    maintain,
    metadata,
    preview,
    their_ids,
    they_append,
    write,
)


@dataclasses.dataclass
class Faults:
    address: str
    control: Path
    tables: Path

    @contextlib.contextmanager
    def asking(self, fault, content=""):
        for file in self.control.iterdir():
            file.unlink()
        (self.control / fault).write_text(content)
        try:
            yield
        finally:
            (self.control / fault).unlink()

    def lines(self, name):
        log = self.control / name
        return log.read_text().splitlines() if log.exists() else []

    def race(self, jobs, meanwhile=lambda: None):
        """Bring every job to the brink of its commit, call `meanwhile`, and let them all go."""
        with concurrent.futures.ThreadPoolExecutor(len(jobs)) as pool, self.asking("hold"):
            futures = []
            for job in jobs:
                futures.append(pool.submit(job))
                while len(self.lines("held")) < len(futures):
                    assert not futures[-1].done(), futures[-1].exception()
                    time.sleep(0.02)
            meanwhile()
        return futures


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    control, tables = tmp_path_factory.mktemp("control"), tmp_path_factory.mktemp("tables")
    library = support.build_plugin(
        Path(__file__).with_name("delta_faults.c"), tmp_path_factory.mktemp("lib") / "faults.so"
    )
    env = {"LD_PRELOAD": library, "FAULTS_CONTROL": control, "FAULTS_TABLES": tables}
    with support.serve(env={name: str(path) for name, path in env.items()}) as server:
        yield Faults(server.address, control, tables)


@pytest.fixture
def table(faults, tmp_path):
    return faults.tables / tmp_path.name


@pytest.fixture
def writer(runner, faults, table):
    def job(rows, fields=IDS, **options):
        return lambda: write(
            runner, table, rows, fields, expansion_service=faults.address, **options
        )

    return job


def test_eight_appenders_create_one_table_and_land_every_row_once(faults, table, writer):
    done = faults.race([writer(range(n * 100, n * 100 + 100)) for n in range(8)])
    assert sorted(each.result()[1] for each in done) == list(range(8))
    assert ids(table) == their_ids(table) == list(range(800))
    assert [len(actions(table, version, "metaData")) for version in range(8)] == [1] + [0] * 7


def test_two_appends_from_one_version_both_land(faults, table, writer):
    they_append(table, [0])
    done = faults.race([writer([1]), writer([2])], lambda: they_append(table, [3]))
    assert sorted(each.result()[1] for each in done) == [2, 3]
    assert ids(table) == [0, 1, 2, 3]


def test_of_two_overwrites_from_one_version_one_reports_a_conflict(faults, table, writer):
    they_append(table, [0])
    done = faults.race([writer([n], mode="overwrite") for n in range(1, 3)])
    (winner,) = [n for n, each in enumerate(done, 1) if not each.exception()]
    assert "conflict: another writer changed its rows in version 1" in str(
        done[2 - winner].exception()
    )
    assert (latest(table), ids(table)) == (1, [winner])


def test_an_overwrite_outlasts_a_compaction(faults, table, writer):
    they_append(table, [0])
    they_append(table, [1])
    (done,) = faults.race([writer([9], mode="overwrite")], lambda: maintain("delta_compact", table))
    assert done.result()[1] == 3
    assert ids(table) == their_ids(table) == [9]


def test_racing_runs_with_one_commit_id_land_once(faults, table, writer):
    done = faults.race([writer([1], commit_id="monday"), writer([1], commit_id="monday")])
    assert sorted(each.result()[-1] for each in done) == [False, True]
    assert ids(table) == [1]


def test_columns_that_racing_writers_add_are_all_kept(faults, table, writer):
    they_append(table, [0])
    faults.race([writer([(n, n)], {"id": int, f"c{n}": int}, merge_schema=True) for n in (1, 2)])
    rows = {row["id"]: (row["c1"], row["c2"]) for row in preview("read_delta", table)}
    assert rows == {0: (None, None), 1: (1, None), 2: (None, 2)}


def test_an_append_conflicts_with_a_change_of_type(faults, table, writer):
    they_append(table, [0])
    change = metadata([column("id", "integer")])
    (done,) = faults.race([writer([2**40])], lambda: commit(table, 1, change))
    assert "conflict: another writer changed its schema" in str(done.exception())
    assert latest(table) == 1


def test_a_compaction_yields_to_an_overwrite_but_not_to_an_append(runner, faults, table):
    def compact():
        transform = tiebeam.DeltaCompact(table, expansion_service=faults.address)
        return runner.run(lambda pipeline: pipeline | transform).rows

    they_append(table, [0])
    they_append(table, [1])
    (done,) = faults.race([compact], lambda: they_append(table, [2]))
    assert done.result() == [(str(table), 3, 2, 1)]
    assert ids(table) == their_ids(table) == [0, 1, 2]

    rows = pa.table({"id": [7]})
    (done,) = faults.race(
        [compact], lambda: deltalake.write_deltalake(table, rows, mode="overwrite")
    )
    assert "conflict: another writer removed or changed" in str(done.exception())
    assert ids(table) == [7]


def test_a_commit_whose_answer_is_lost_lands_once(faults, table, writer):
    with faults.asking("lose"):
        summary = writer([1])()
    assert (summary[1], summary[-1]) == (0, False)
    assert (latest(table), ids(table)) == (0, [1])


def test_a_writer_killed_at_each_step_leaves_one_whole_version(faults, table, writer, tmp_path):
    they_append(tmp_path / "old", [1, 2], configuration={"delta.checkpointInterval": "1"})
    overwrite = writer([3, 4], mode="overwrite", commit_id="once")
    survivors = []
    for step in itertools.count(1):
        shutil.rmtree(table, ignore_errors=True)
        shutil.copytree(tmp_path / "old", table)
        with faults.asking("kill", str(step)), contextlib.suppress(RuntimeError):
            overwrite()
            break
        assert len(faults.lines("steps")) == step
        survivors.append(ids(table))
        assert their_ids(table) == survivors[-1]
        shutil.copytree(table, tmp_path / f"killed{step}")

    steps = faults.lines("steps")
    assert len(steps) == len(survivors)
    before = steps.index(f"rename {table}/_delta_log/{1:020}.json") + 1
    assert survivors == [[1, 2]] * before + [[3, 4]] * (len(steps) - before)
    assert f"rename {table}/_delta_log/_last_checkpoint" in steps[before:]

    for step in (before, before + 1):
        shutil.rmtree(table)
        shutil.copytree(tmp_path / f"killed{step}", table)
        overwrite()
        assert (latest(table), ids(table)) == (1, [3, 4])
