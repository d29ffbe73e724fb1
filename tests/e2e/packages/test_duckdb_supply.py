"""How a build gets DuckDB, with a folder for a module proxy."""

import os
import shutil
import subprocess

import pytest

import support
from runners.processes import CACHE, output_of

HEADER_MODULE = "github.com/duckdb/duckdb-go-bindings/@v/v0.20001.0.zip"


@pytest.fixture
def configure(tmp_path):
    """Configures a project that only asks for DuckDB, and gives what CMake printed."""
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(supply C CXX)\n"
        f"include({support.ROOT}/cmake/DuckDB.cmake)\n"
    )

    def run(build, proxy):
        env = os.environ | {"GOPROXY": proxy, "TIEBEAM_CACHE": str(tmp_path / "cache")}
        no_system_install = [
            f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
            "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
        ]
        command = ["cmake", "-S", tmp_path, "-B", tmp_path / build, "-GNinja", *no_system_install]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        return " ".join((done.stdout + done.stderr).split())

    return run


def test_a_download_that_is_not_the_pinned_one_is_left_out(configure, tmp_path):
    wrong = tmp_path / "proxy" / HEADER_MODULE
    wrong.parent.mkdir(parents=True)
    wrong.write_text("something else")
    printed = configure("build", f"file://{tmp_path}/none,file://{tmp_path}/proxy/,direct")
    assert "Leaving out query" in printed
    assert "its SHA-256 is" in printed
    assert not (tmp_path / "build/lib").exists()
    assert not list((tmp_path / "cache").rglob("*.zip*"))


def test_offline_it_says_which_files_to_supply_and_links_them_once(configure, tmp_path):
    zips = list(CACHE.glob("duckdb-2.0.1/*.zip"))
    if not zips:
        pytest.skip("the build uses the system's DuckDB, so there are no files to supply")
    printed = configure("first", "off")
    for file in zips:
        wanted = tmp_path / "cache/duckdb-2.0.1" / file.name
        assert f"as {wanted}" in printed
        shutil.copy(file, wanted)
    assert "Linking DuckDB" in configure("first", "off")
    assert not (tmp_path / "first/duckdb/absent.txt").exists()
    assert "Linking DuckDB" not in configure("second", "off")

    library = tmp_path / "second/lib/tiebeam/duckdb/libduckdb.so"
    names = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert "duckdb_open" in names
    assert [name for name in names if not name.startswith("duckdb_")] == []
    needs = output_of("nm", "--dynamic", "--undefined-only", "--format=just-symbols", library)
    assert not {name.partition("@")[0] for name in needs.split()} & {"connect", "dlopen"}
