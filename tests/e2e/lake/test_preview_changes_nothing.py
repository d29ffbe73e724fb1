"""What `tiebeam run` does and `tiebeam preview` must not."""

import json

import pytest

import support
from e2e.lake.delta_helpers import contents, preview, they_append


def test_a_preview_neither_compacts_nor_vacuums(tmp_path):
    they_append(tmp_path, [1])
    they_append(tmp_path, [2])
    (tmp_path / "stray.parquet").touch()
    before = contents(tmp_path)
    now = {"retention_hours": 0, "allow_short_retention": True}
    assert "tiebeam run delta_compact" in preview("delta_compact", tmp_path, status=1)
    refusal = preview("delta_vacuum", tmp_path, status=1, dry_run=False, **now)
    assert "tiebeam run delta_vacuum" in refusal
    assert [row["deleted"] for row in preview("delta_vacuum", tmp_path, **now)] == [False]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("sink", ["write_csv", "write_parquet", "write_delta"])
def test_a_preview_refuses_a_sink_inside_a_plugins_source(effects, tmp_path, sink):
    settings = json.dumps({"path": str(tmp_path / "out")})
    words = ["sequence_writer", f"sink={sink}", "job=1 AS job", f"settings={settings}"]
    done = support.cli("preview", *words, "--plugin", effects, status=1)
    assert f"a preview changes nothing, so it cannot apply {sink}" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_plugins_source_acknowledges_and_writes_only_when_it_is_run(effects, tmp_path):
    source, file = ["acknowledger", "--plugin", effects], tmp_path / "made"
    previewed = support.cli("preview", *source)
    assert (previewed.stdout.split()[-1], previewed.stderr) == ("previewed", "")
    assert "cannot write" in support.cli("preview", *source, f"path={file}", status=1).stderr
    assert not file.exists()

    done = support.cli("run", *source, f"path={file}")
    assert (done.stdout.split()[-1], done.stderr) == ("taken", "acknowledged\n")
    assert file.exists()
