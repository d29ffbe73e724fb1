"""The commands of docs/go.md."""

import shutil

import support
from shims.programs import build
from support.flights import assert_table_is_right


def test_running_the_go_example(shown, endpoints, flights_data, tmp_path, monkeypatch):
    (commands,) = shown
    (tmp_path / "examples").symlink_to(support.ROOT / "examples")
    monkeypatch.setenv("ENDPOINT", endpoints("prism"))
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    assert_table_is_right(commands.run(), flights_data)


def test_a_fresh_module_needs_no_replace_in_a_workspace(tmp_path):
    go, shim = support.require_tool("go"), support.ROOT / "sdk-shims/go"
    assert "replace" not in (shim / "go.mod").read_text(), "a user's go.mod would have to repeat it"
    shutil.copy(support.ROOT / "examples/go/flights.go", tmp_path)
    build(go, "mod", "init", "fresh", cwd=tmp_path)
    build(go, "work", "init", ".", shim, cwd=tmp_path)
    build(go, "build", "-ldflags=-s -w", cwd=tmp_path)
    assert "replace" not in (tmp_path / "go.mod").read_text()
