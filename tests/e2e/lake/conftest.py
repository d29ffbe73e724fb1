"""Object stores for the tests of this folder."""

import dataclasses
import functools
import json
import os
import shutil
import uuid
from pathlib import Path

import pytest

import support
import tiebeam
from e2e.lake.relay import keeping_generations
from runners import stores

# Every test gives an endpoint and keys; this makes sure that nothing goes looking for others.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@dataclasses.dataclass
class Store:
    scheme: str
    options: dict

    def new_folder(self):
        return f"{self.scheme}://{stores.BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def s3():
    program = stores.seaweedfs_program() or support.missing("neither weed nor micromamba is here")
    with stores.seaweedfs(program) as endpoint:
        keys = {"access_key_id": stores.ACCESS_KEY, "secret_access_key": stores.SECRET_KEY}
        yield Store("s3", {"endpoint": endpoint, "region": "us-east-1", **keys})


@pytest.fixture(scope="session")
def gcs_emulator():
    with stores.gcs_emulator() as endpoint:
        yield Store("gs", {"endpoint": endpoint, "anonymous": "true"})


@pytest.fixture(scope="session")
def gcs(request):
    """A store that honours preconditions. fake-gcs-server takes minutes to build, so it is used
    only if it is on PATH."""
    if program := shutil.which("fake-gcs-server"):
        with stores.fake_gcs_server(program) as endpoint:
            yield Store("gs", {"endpoint": endpoint, "anonymous": "true"})
    else:
        with keeping_generations(request.getfixturevalue("gcs_emulator")) as store:
            yield store


@pytest.fixture(scope="session")
def effects(tmp_path_factory):
    source = Path(__file__).with_name("effects.c")
    return support.build_plugin(source, tmp_path_factory.mktemp("plugin") / "effects.so")


@pytest.fixture(scope="session")
def table_plugins(tmp_path_factory):
    """A folder with plugins that use columns and scans, and that add formats."""
    folder = tmp_path_factory.mktemp("tables")
    for source in ("tests/plugins/tables", "tests/unit/files/outside.c"):
        source = support.ROOT / source
        support.build_plugin(source, folder / f"{source.stem}.so")
    return folder


@pytest.fixture(scope="session")
def table_service(table_plugins):
    with support.serve("--plugin-dir", table_plugins) as server:
        yield server


@pytest.fixture
def call(table_service):
    """Makes a transform by name, built in or of those plugins."""
    return functools.partial(tiebeam.Transform, expansion_service=table_service.address)


@pytest.fixture
def describe(table_plugins):
    """Gives the "arrow" schema and the "estimate" of a scan of a reader with these settings."""

    def ask(reader, settings, *scan):
        words = ["describe_table", f"reader={reader}", f"settings={json.dumps(settings)}", *scan]
        done = support.cli("preview", *words, "--plugin-dir", table_plugins, "--format=jsonl")
        return json.loads(json.loads(done.stdout)["json"])

    return ask
