"""Which service a transform uses, and the life of a private one."""

import os
import select
import signal
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.transforms.external import SchemaAwareExternalTransform

import support
import tiebeam
from runners.processes import free_port
from support.processes import children_of, wait_until


def environments(pipeline):
    """The distinct environments that Tiebeam's expansions brought."""
    found = pipeline.to_runner_api().components.environments
    return [environment for name, environment in found.items() if name.startswith("external_")]


def count(pipeline, service=None):
    return pipeline | tiebeam.GenerateSequence(start=0, end=3, expansion_service=service)


def is_listening(address):
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(address.removeprefix("unix:")) == 0


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    children = [int(c) for task in tasks for c in (task / "children").read_text().split()]
    return children + [other for child in children for other in descendants(child)]


STUCK_IN_A_JOB = """
    import time, apache_beam as beam, support, tiebeam
    pipeline = support.Runner().pipeline()
    numbers = pipeline | tiebeam.GenerateSequence(start=0, end=1)
    numbers | beam.Map(lambda row: print("running", flush=True) or time.sleep(600))
    pipeline.run()
"""


def test_service_and_workers_end_when_the_program_is_killed(python_environment):
    command = [sys.executable, "-c", textwrap.dedent(STUCK_IN_A_JOB)]
    with subprocess.Popen(command, env=python_environment, stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout.readline() == b"running\n"
            processes = [os.pidfd_open(pid) for pid in descendants(program.pid)]
        finally:
            program.send_signal(signal.SIGKILL)
    assert len(processes) >= 2, "expected the service and a worker"
    for process in processes:
        assert select.select([process], [], [], 30)[0], "a process outlived the program"
        os.close(process)


def test_a_forked_child_neither_stops_the_service_nor_keeps_it_alive(python):
    script = """
        import os, sys, tiebeam
        service = tiebeam.PrivateService()
        address = service.address
        if (child := os.fork()) == 0:
            sys.exit()
        os.waitpid(child, 0)
        assert service.address == address

        parent_is_done, _writer = os.pipe()
        if os.fork() == 0:
            os.close(_writer)
            os.read(parent_is_done, 1)
            os._exit(0)
        service.close()
        print(service._process._process.returncode)
    """
    assert python("-c", textwrap.dedent(script)).stdout == "0\n"


def test_it_starts_on_first_use_and_can_be_closed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TIEBEAM_BINARY", "/absent")
        service = tiebeam.PrivateService()
    with service:
        address = service.address
        assert is_listening(address)
    assert not is_listening(address)


def test_a_killed_service_is_reported_and_replaced(caplog):
    others = set(children_of(os.getpid()))
    with tiebeam.PrivateService() as service:
        folder = Path(service.address.removeprefix("unix:")).parent
        (process,) = set(children_of(os.getpid())) - others
        os.kill(process, signal.SIGKILL)
        wait_until(lambda: "private Tiebeam service died (Killed)" in caplog.text)
        assert not folder.exists()
        assert is_listening(service.address)
    assert caplog.text.count("died") == 1


def test_the_direct_runner_is_said_to_lack_the_process_environment(runner):
    with (
        tiebeam.PrivateService(environment="process") as service,
        pytest.raises(tiebeam.TiebeamError, match="cannot start a `process` environment"),
    ):
        runner.run(lambda p: count(p, service))


@pytest.mark.portable
def test_a_job_runs_on_another_services_pool(runner, tmp_path):
    pool, token = f"127.0.0.1:{free_port()}", tmp_path / "token"
    token.write_text("for this test alone\n")
    with (
        support.serve("--pool-listen", pool, "--pool-token-file", token),
        tiebeam.PrivateService(worker_endpoint=pool, pool_token_file=token) as service,
    ):
        assert sorted(runner.run(lambda p: count(p, service)).rows) == [(0,), (1,), (2,)]


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("TIEBEAM_BINARY", "/absent/tiebeam")
    with pytest.raises(tiebeam.TiebeamError, match="cannot run /absent/tiebeam: No such file"):
        tiebeam.PrivateService().transforms()


def test_a_failed_start_gives_the_services_reason(tmp_path):
    (tmp_path / "empty.so").touch()
    with pytest.raises(tiebeam.TiebeamError, match=r"(?s)did not start.*empty\.so"):
        tiebeam.PrivateService(plugins=tmp_path).transforms()


def test_an_unreachable_service_is_named(runner):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(tiebeam.TiebeamError, match=f"cannot use .* service at {address}"):
            count(runner.pipeline(), address)


def test_the_order_in_which_a_service_is_chosen(runner, monkeypatch):
    def image_used(service=None):
        pipeline = runner.pipeline()
        count(pipeline, service)
        (environment,) = environments(pipeline)
        assert environment.urn == "beam:env:docker:v1"
        return beam_runner_api_pb2.DockerPayload.FromString(environment.payload).container_image

    with (
        tiebeam.PrivateService(environment="docker", image="variable") as variable,
        tiebeam.PrivateService(environment="docker", image="default") as default,
        tiebeam.PrivateService(environment="docker", image="argument") as argument,
    ):
        monkeypatch.setenv("TIEBEAM_ADDRESS", variable.address)
        tiebeam.set_default_service(default)
        try:
            assert image_used(argument) == "argument"
            assert image_used() == "default"
        finally:
            tiebeam.set_default_service(None)
        assert image_used() == "variable"


@pytest.mark.parametrize(
    ("settings", "urn", "detail"),
    [
        ({"environment": "process", "worker_command": "/opt/tb"}, "process", b"/opt/tb"),
        ({"worker_endpoint": "127.0.0.1:50000"}, "external", b"127.0.0.1:50000"),
    ],
)
def test_other_workers_suit_a_detached_job(runner, settings, urn, detail):
    pipeline = runner.pipeline(no_wait_until_finish=True)
    with tiebeam.PrivateService(**settings) as service:
        count(pipeline, service)
    (environment,) = environments(pipeline)
    assert environment.urn == f"beam:env:{urn}:v1"
    assert detail in environment.payload


@pytest.mark.parametrize(
    "options",
    [
        {"job_endpoint": "jobs.invalid:8099"},
        {"flink_master": "http://flink.invalid:8081"},
        {"spark_master_url": "spark://spark.invalid:7077"},
        {"no_wait_until_finish": True},
        {"output_executable_path": "job.jar"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_private_pool_refuses_a_remote_or_detached_job(runner, options):
    (name,) = options
    with pytest.raises(tiebeam.TiebeamError, match=f'--{name} .*environment="process"'):
        count(runner.pipeline(**options))


@pytest.mark.parametrize("address", ["localhost:8099", "127.0.0.1:8099", "[::1]:8099", "embed"])
def test_a_private_pool_accepts_a_local_job_server(runner, address):
    assert count(runner.pipeline(job_endpoint=address))


def test_ending_before_the_job_does_is_reported(python):
    script = """
        import apache_beam as beam, tiebeam
        from apache_beam.runners import runner

        class NeverFinishes(runner.PipelineRunner):
            def run_pipeline(self, pipeline, options):
                return runner.PipelineResult(runner.PipelineState.RUNNING)

        pipeline = beam.Pipeline(NeverFinishes())
        pipeline | tiebeam.GenerateSequence(start=0, end=1)
        pipeline.run()
    """
    assert "Call wait_until_finish()" in python("-c", textwrap.dedent(script)).stderr


def test_beams_own_class_takes_a_service_object(runner):
    with tiebeam.PrivateService() as service:
        numbers = SchemaAwareExternalTransform(
            "beam:schematransform:tiebeam:generate_sequence:v1",
            service,
            rearrange_based_on_discovery=True,
            start=5,
            end=7,
        )
        assert sorted(runner.run(lambda p: p | numbers).rows) == [(5,), (6,)]


def test_a_service_is_asked_for_its_transforms_once_a_pipeline(service):
    class Counter(tiebeam.RemoteService):
        calls = 0

        def DiscoverSchemaTransform(self, request):
            self.calls += 1
            return super().DiscoverSchemaTransform(request)

    counter = Counter(service.address)
    for calls in (1, 2):
        count(support.Runner().pipeline(), counter) | tiebeam.Distinct(expansion_service=counter)
        assert counter.calls == calls
