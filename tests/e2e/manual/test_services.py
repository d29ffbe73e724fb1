"""The manual's ways to start a service, moved to free loopback ports."""

import json
import shlex
from pathlib import Path

import pytest

import support
import tiebeam
from runners.processes import free_port


def serve(block):
    program, command, *arguments = shlex.split(block.code.replace("\\\n", ""))
    assert (program, command) == ("tiebeam", "serve")
    return support.serve(*arguments)


def certificates_named(cert, key, ca):
    """Makes the service's files, and returns the keywords for a caller that it admits."""
    made = support.make_certificates(Path("tls").absolute())
    for name, file in {cert: made.server_cert, key: made.server_key, ca: made.ca}.items():
        Path(name).write_bytes(file.read_bytes())
    return {"tls_ca": made.ca, "tls_cert": made.client_cert, "tls_key": made.client_key}


def test_serving_a_plugin(shown):
    (command,) = shown
    support.build_plugin(support.ROOT / "examples/plugin/words.c", "words.so")
    with serve(command) as server:
        assert "words" in [e.name for e in tiebeam.RemoteService(server.address).transforms()]


def test_a_pool_beside_the_worker(shown, monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    pool, program = (block.replace("127.0.0.1:8198", address) for block in shown)
    Path("token").write_text("a secret\n")
    monkeypatch.setenv("TIEBEAM_LOG_LEVEL", "debug")
    with serve(pool) as server:
        assert program.run() == "Row(value=7)\n"
        assert " runs: " in server.log()


def test_a_confined_service(shown, runner, tmp_path):
    (command,) = shown
    command = command.replace("0.0.0.0:8197", "127.0.0.1:0").replace("/data/", f"{tmp_path}/")
    tls = certificates_named("service.pem", "service.key", "clients.pem")
    for folder in ("in", "out", "other"):
        Path(folder).mkdir()
        Path(folder, "a.csv").write_text("n\n1\n")

    with serve(command) as server:
        here = {"expansion_service": tiebeam.RemoteService(server.address, **tls)}
        assert runner.run(lambda p: p | tiebeam.ReadCsv("in", **here)).rows == [(1,)]
        with pytest.raises(tiebeam.TiebeamError, match="allow-path"):
            runner.pipeline() | tiebeam.ReadCsv("other", **here)


def test_the_configuration_file(shown, runner, tmp_path):
    metrics = f"127.0.0.1:{free_port()}"
    config, log_line = (block.replace("0.0.0.0:9197", metrics) for block in shown)
    config = config.replace("0.0.0.0:8197", "127.0.0.1:0")
    for folder in ("data", "scratch"):
        Path(folder).mkdir()
        config = config.replace(f'"/{folder}"', f'"{tmp_path}/{folder}"')
    Path("config.json").write_text(config.code)
    tls = certificates_named("tls/server.pem", "tls/server.key", "tls/ca.pem")

    with support.serve("--config", "config.json") as server:
        service, pipeline = tiebeam.RemoteService(server.address, **tls), runner.pipeline()
        pipeline | tiebeam.GenerateSequence(start=0, end=1, expansion_service=service)
        assert b"registry.example/tiebeam:1" in pipeline.to_runner_api().SerializeToString()
        entries = [json.loads(line) for line in server.log().splitlines()]
    expected = json.loads(log_line.code)
    assert expected in [e | {"time": expected["time"], "pid": expected["pid"]} for e in entries]
