"""Expansions that earlier releases saved, on today's workers."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

import tiebeam
from compatibility import RELEASES, expansions
from support import cli, serve, typed_rows

WITHOUT_BROKER = [name for name in expansions.SAMPLES if name not in expansions.KAFKA_SAMPLES]


def test_every_transform_has_a_sample():
    listed = {line.split()[0] for line in cli("list").stdout.splitlines()}
    assert listed == set(expansions.SAMPLES), "see tests/compatibility/expansions.py"


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_every_released_expansion_is_checked(release):
    assert {file.stem for file in release.glob("expansions/*")} <= set(expansions.SAMPLES)


@pytest.mark.parametrize(("name", "file", "upgrades"), list(expansions.cases(WITHOUT_BROKER)))
def test_a_saved_expansion_gives_its_answer(runner, name, file, upgrades):
    with expansions.new_site() as site:
        expansions.check(name, file, upgrades, runner, site)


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
