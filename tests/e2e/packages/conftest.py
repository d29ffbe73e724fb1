"""One build serves every test here: pip keeps what it built from a commit, for the wheel."""

import os
import shutil
import sys

import pytest

import support
from runners.processes import CACHE, output_of
from support.shipping import LIKE_THE_CHECKOUT, compiler_cache, engine, shared  # noqa: F401


@pytest.fixture(scope="session")
def git_url(tmp_path_factory):
    """A repository of the checkout as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in output_of(*listed, cwd=support.ROOT).split("\0"):
        if (support.ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(support.ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=tests", "-c", "user.email=tests@localhost"]
    output_of(*git, "init")
    output_of(*git, "add", ".")
    output_of(*git, "commit", "--no-gpg-sign", "--message=Snapshot")
    return f"git+file://{folder}@{output_of(*git, 'rev-parse', 'HEAD').strip()}"


@pytest.fixture(scope="session")
def user_env(tmp_path_factory):
    """Variables with no trace of the checkout, but that keep Beam's servers on loopback."""
    scratch = tmp_path_factory.mktemp("pip")
    env = {name: value for name, value in os.environ.items() if not name.startswith("TIEBEAM_")}
    settings = f"{LIKE_THE_CHECKOUT} -DTIEBEAM_CACHE={CACHE}"
    build = {"SKBUILD_BUILD_DIR": "build", "CMAKE_ARGS": settings}
    outside = {"PYTHONPATH": support.python_path(), "TMPDIR": str(scratch)}
    return env | outside | build | compiler_cache(scratch)


@pytest.fixture(scope="session")
def from_git(git_url, user_env, tmp_path_factory):
    """A new virtual environment, after `pip install git+file://...`."""
    venv = tmp_path_factory.mktemp("from_git")
    output_of(sys.executable, "-m", "venv", venv, env=user_env)
    output_of(venv / "bin/pip", "install", "--no-compile", git_url, env=user_env, cwd=venv)
    return venv


@pytest.fixture(scope="session")
def wheel(from_git, git_url, user_env, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    script = support.ROOT / "scripts/build_wheel.py"
    # pip looks in its cache only for a package whose name it knows.
    output_of(sys.executable, script, f"{git_url}#egg=tiebeam", "--output", folder, env=user_env)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="session")
def from_wheel(wheel, from_git, user_env, tmp_path_factory):
    """Another new environment, with the wheel. It borrows Beam from the first, to save time."""
    venv = tmp_path_factory.mktemp("from_wheel")
    output_of(sys.executable, "-m", "venv", "--without-pip", venv, env=user_env)
    pip = [from_git / "bin/pip", "--python", venv / "bin/python"]
    output_of(*pip, "install", "--no-index", "--no-deps", wheel, env=user_env)
    (site,), (borrowed,) = (v.glob("lib/python*/site-packages") for v in (venv, from_git))
    (site / "beam.pth").write_text(f"{borrowed}\n")
    return venv
