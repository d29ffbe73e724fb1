"""The real Dockerfile, built and run in each of its roles."""

import contextlib
import json
import os
import subprocess
import urllib.parse
from concurrent import futures

import pytest
import yaml

import support
import tiebeam
from e2e.kafka.conftest import broker, witness  # noqa: F401
from runners import containers, debian
from runners.processes import free_port, output_of
from support import shipping
from support.processes import wait_until

# The build, which is a fixture, may take as long as it needs.
pytestmark = pytest.mark.timeout(600, func_only=True)

DOCKER = support.ROOT / "docker"
ON_A_FREE_PORT = ["serve", "--listen=127.0.0.1:0", shipping.ADMIT_THIS_USER]


def run_in(engine, image, program, *arguments):
    with engine.command(image, entrypoint=program) as command:
        return output_of(*command, *arguments)


def transforms(listing):
    return {entry["name"] for entry in json.loads(listing)}


def test_by_default_it_serves_and_passes_its_health_check(engine, images, shared):
    config = engine.config(images["core"])
    kind, *check = config["Healthcheck"]["Test"]
    assert kind == "CMD"
    with engine.command(images["core"], [shared]) as container:
        with shipping.serving([*container, *config["Cmd"], shipping.ADMIT_THIS_USER]) as service:
            assert "is serving" in run_in(engine, images["core"], *check)
            shipping.run_main_job(service, shared)
        with pytest.raises(RuntimeError, match="status 1"):
            run_in(engine, images["core"], *check)
    assert 0 not in {file.stat().st_uid for file in (shared / "out").iterdir()}


@pytest.mark.parametrize("target", ["core", "full"])
def test_it_runs_as_a_plain_user_with_no_build_tools(engine, images, target):
    assert run_in(engine, images[target], "id", "-u") == "10001\n"
    # With no shell before it, the program is process 1.
    assert engine.config(images[target])["Entrypoint"] == ["tiebeam"]
    installed = run_in(engine, images[target], "dpkg-query", "-Wf", "${Package} ").split()
    assert "libc6" in installed
    assert [name for name in installed if name.endswith("-dev") or name in ("gcc", "python3")] == []


def test_only_the_full_image_has_connectors(engine, images):
    core, full = (
        transforms(run_in(engine, images[target], "tiebeam", "list", "--json"))
        for target in ("core", "full")
    )
    assert full == transforms(support.cli("list", "--json").stdout)
    assert {"query", "read_sql", "read_kafka", "read_delta"} <= full - core


def test_the_full_image_runs_every_connector(engine, images, shared, broker, witness):  # noqa: F811
    with (
        engine.command(images["full"], [shared]) as container,
        shipping.serving([*container, *ON_A_FREE_PORT]) as service,
    ):
        shipping.assert_query_works(service)
        shipping.assert_sql_works(service, shipping.empty_sqlite(shared))
        shipping.assert_delta_works(service, shared / "table")
        shipping.assert_kafka_works(service, broker, witness.topic())


def test_it_keeps_nothing_of_this_machines_package_sources(engine, images):
    if not isinstance(engine, containers.Buildah):
        pytest.skip("Docker's base image has sources of its own")
    hosts = {urllib.parse.urlsplit(uri).hostname for uri, _, _ in debian.sources()}
    places = "/etc /run /var/cache /var/lib/apt /var/log"
    contents = f"find {places} -type f -readable -print -exec cat {{}} + | tr -cd '[:print:]'"
    found = run_in(engine, images["full"], "sh", "-c", contents)
    assert "tiebeam:x:10001" in found
    assert [host for host in hosts if host in found] == []


def sidecar_in_compose():
    return yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]["tiebeam"]["command"]


def sidecar_in_pod():
    return yaml.safe_load((DOCKER / "pod.yaml").read_text())["spec"]["initContainers"][0]["args"]


@pytest.mark.parametrize("sidecar", [sidecar_in_compose, sidecar_in_pod])
def test_a_sidecar_is_the_pool_of_a_service_elsewhere(engine, images, shared, sidecar):
    token, pool = shared / "token", f"127.0.0.1:{free_port()}"
    token.write_text("a secret\n")
    command, *flags = sidecar()
    settings = dict(flag.split("=") for flag in flags)
    ours = {"--pool-listen": pool, "--pool-token-file": token, "--allow-user": os.geteuid()}
    for flag, value in ours.items():
        assert flag in settings
        settings[flag] = value
    arguments = [command, "--listen=127.0.0.1:0", *(f"{k}={v}" for k, v in settings.items())]
    with (
        engine.command(images["core"], [shared]) as container,
        shipping.serving([*container, *arguments]),
        support.serve("--worker-endpoint", pool, "--pool-token-file", token) as service,
    ):
        shipping.run_main_job(service, shared)


@contextlib.contextmanager
def answering_docker_run(container, folder):
    """Beam's `docker run` starts `container` with Beam's arguments. Yields its exit status."""
    script, asked = folder / "docker", folder / "run"
    script.write_text(
        '#!/bin/sh\ncd "${0%/*}"\n'
        '[ "$1" != run ] || { printf "%s\\n" "$@" >new && mv new run; }\n'
        "echo running\n"
    )
    script.chmod(0o755)
    real_environment = dict(os.environ)

    def start():
        wait_until(asked.exists, timeout=300)
        words = asked.read_text().splitlines()
        assert words[:4] == ["run", "-d", "--network=host", "the-image"]
        done = subprocess.run([*container, *words[4:]], env=real_environment, timeout=300)
        return done.returncode

    with futures.ThreadPoolExecutor() as threads, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        # Beam would lend the container this user's cloud login.
        patch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(folder / "none"))
        yield threads.submit(start)


def test_a_runners_boot_arguments_make_it_a_worker(engine, images, shared, tmp_path):
    with (
        engine.command(images["core"], [shared]) as container,
        support.serve("--environment", "docker", "--image", "the-image") as service,
        answering_docker_run(container, tmp_path) as status,
    ):
        shipping.run_main_job(service, shared)
        assert status.result() == 0


def test_the_recipe_adds_a_plugin(engine, images, shared, tmp_path):
    support.build_plugin(support.ROOT / "examples/plugin/words.c", tmp_path / "words.so")
    recipe = (DOCKER / "plugin.Dockerfile").read_text()
    (tmp_path / "Dockerfile").write_text(recipe.replace("FROM tiebeam", f"FROM {images['core']}"))
    image = "localhost/tiebeam-test:plugin"
    engine.build(f"--tag={image}", tmp_path)

    (shared / "text").write_text("to be or\nnot\n")
    with (
        engine.command(image, [shared]) as container,
        shipping.serving([*container, *ON_A_FREE_PORT]) as service,
    ):
        here = {"expansion_service": service.address}
        read, split = tiebeam.ReadText(shared / "text", **here), tiebeam.Transform("words", **here)
        rows = support.Runner().run(lambda p: p | read | split).rows
    assert sorted(rows) == [("be",), ("not",), ("or",), ("to",)]
