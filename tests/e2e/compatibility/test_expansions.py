"""Expansions that earlier releases saved, on today's workers."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import apache_beam as beam
import pytest

import tiebeam
from compatibility import FIRST_RELEASE, RELEASES
from support import cli, serve, typed_rows

# The transforms of each release whose steps are gone.
REPLACED = {"1.0.0": ["aggregate", "join"]}


@pytest.mark.parametrize("upgrades", [False, True], ids=["as saved", "upgraded"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_job_made_of_saved_expansions_runs(runner, release, tmp_path, upgrades):
    path = tmp_path / "orders.csv"
    path.write_text("id,item,qty\n1,pen,10\n2,ink,2\n3,pen,1\n4,pad,5\n5,pen,4\n6,ink,\n")

    def saved(name):
        file = shutil.copy(release / "expansions" / f"{name}.pb", tmp_path)
        if upgrades or name in REPLACED.get(release.name, ()):
            cli("upgrade", file)
        return tiebeam.Precompiled(file)

    def build(p):
        orders = p | beam.Create([str(path)]) | saved("read_csv") | saved("filter")
        prices = typed_rows(p, {"item": str | None, "price": int | None}, [("pen", 3), ("ink", 12)])
        return (
            {"left": orders, "right": prices} | saved("join") | saved("select") | saved("aggregate")
        )

    assert sorted(runner.run(build).rows) == [("ink", 24), ("pen", 42)]


def test_a_saved_aggregate_names_the_upgrade(runner):
    saved = tiebeam.Precompiled(FIRST_RELEASE / "expansions" / "aggregate.pb")
    schema = {"item": str | None, "cost": int | None}
    with pytest.raises(RuntimeError, match="`tiebeam upgrade`"):
        runner.run(lambda p: typed_rows(p, schema, [("pen", 3)]) | saved)


def test_an_expansion_whose_steps_are_gone_runs_once_upgraded(runner, tmp_path, monkeypatch):
    """The file is `expand write_sql url=env:TARGET_URL table=items mode=create`, by 1.0.0."""
    file = shutil.copy(Path(__file__).with_name("write_sql_by_1_0_0.pb"), tmp_path)
    monkeypatch.setenv("TARGET_URL", f"sqlite:///{tmp_path}/shop.db")

    def build(p):
        return typed_rows(p, {"id": int}, [(1,), (2,)]) | tiebeam.Precompiled(file)

    with serve() as server, contextlib.ExitStack() as stack:
        tiebeam.set_default_service(server.address)
        stack.callback(tiebeam.set_default_service, None)
        with pytest.raises(RuntimeError, match="`tiebeam upgrade`"):
            runner.run(build)
        cli("upgrade", file)
        assert runner.run(build).rows == [("items", 2)]
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        assert database.execute("SELECT id FROM items ORDER BY id").fetchall() == [(1,), (2,)]


def test_upgrade_leaves_alone_what_it_cannot_read(tmp_path):
    (file := tmp_path / "notes.txt").write_text("tiebeam-expansion 9\nnot this release's")
    assert "not a precompiled expansion in format 1" in cli("upgrade", file, status=1).stderr
    assert [each.read_text()[:19] for each in tmp_path.iterdir()] == ["tiebeam-expansion 9"]
