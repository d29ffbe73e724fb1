"""What SIGTERM lets finish, and the caps on requests and workers."""

import os
import signal
import threading
from concurrent import futures

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import support
from e2e.conformance.probe import call, numbers
from e2e.service import calls
from e2e.service.calls import METRICS, expand, held_call, metric
from support.processes import is_running, wait_until

pytestmark = pytest.mark.threads

PATIENT = ("--drain-seconds", 1000)


def begin_drain(service):
    service.process.terminate()
    wait_until(lambda: "draining" in service.log())


def test_a_call_in_flight_finishes_while_new_ones_are_refused():
    with (
        support.serve(*METRICS, *PATIENT) as service,
        held_call(service) as finish,
        calls.connect(service.address) as channel,
    ):
        health = HealthStub(channel)
        watch = health.Watch(HealthCheckRequest())
        assert next(watch).status == HealthCheckResponse.SERVING
        wait_until(lambda: calls.expands_in_flight(service))
        begin_drain(service)

        assert next(watch).status == HealthCheckResponse.NOT_SERVING
        assert health.Check(HealthCheckRequest()).status == HealthCheckResponse.NOT_SERVING
        assert "it is draining" in support.cli("health", service.address, status=1).stderr
        assert calls.http_request(service, "/healthz")[0] == 503
        assert metric(service, "tiebeam_draining") == 1
        with pytest.raises(grpc.RpcError, match="the service is stopping") as refusal:
            expand(service, calls.valid_request())
        assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
        assert calls.errors(service, "draining") == 1

        assert finish().transform.outputs
        assert service.process.wait(60) == 0


def test_a_call_that_never_ends_does_not_keep_the_service(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    request = calls.expansion_request("read_sql", url=f"file:{tmp_path}/pipe", table="t")
    flags = (*METRICS, "--drain-seconds", 0)
    with support.serve(*flags) as service, futures.ThreadPoolExecutor() as thread:
        answer = thread.submit(expand, service, request)
        with (tmp_path / "pipe").open("w"):
            service.process.terminate()
            assert service.process.wait(60) == 0
        assert "cannot be interrupted" in service.log()
        assert answer.exception().code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


@pytest.fixture
def hold(runner, probe_plugin, tmp_path):
    """Starts a job whose bundle waits in a plugin until the file "release" appears."""
    marker, release = tmp_path / "pid", tmp_path / "release"

    def start(service, then=lambda rows: rows):
        options = {"how": "await_marker", "at": 1, "marker": marker, "other_marker": release}
        wait = call(service, "fault", **options)
        job = futures.Future()

        def run():
            try:
                job.set_result(sorted(runner.run(lambda p: then(numbers(p, range(3)) | wait)).rows))
            except Exception as failure:
                job.set_exception(failure)

        threading.Thread(target=run, daemon=True).start()
        wait_until(lambda: job.done() or (marker.exists() and marker.read_text()), timeout=120)
        assert not job.done(), job.result()
        return job, int(marker.read_text())

    return start


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_running_bundle_finishes(hold, probe_plugin, tmp_path, number):
    """The signal goes to the service's whole process group, as Ctrl-C does."""
    with support.serve("--plugin", probe_plugin, *PATIENT, under=["setsid"]) as service:
        job, executor = hold(service)
        os.killpg(service.process.pid, number)
        wait_until(lambda: "draining" in service.log())
        (tmp_path / "release").touch()
        assert job.result(60) == [(0,), (1,), (2,)]
        assert service.process.wait(60) == 0
        assert not is_running(executor)


def test_a_new_bundle_is_refused(hold, probe_plugin, tmp_path):
    with support.serve("--plugin", probe_plugin, *METRICS, *PATIENT) as service:
        job, _ = hold(service, lambda rows: rows | "Distinct" >> service.transform("distinct"))
        with held_call(service):  # Keeps the service from ending between the bundles.
            wait_until(lambda: calls.expands_in_flight(service))
            begin_drain(service)
            (tmp_path / "release").touch()
            assert "the worker is stopping" in str(job.exception(60))
        assert service.process.wait(60) == 0


@pytest.mark.parametrize("seconds", [1, 1000], ids=["the time is up", "a second signal"])
def test_a_bundle_that_outlasts_the_drain_fails(hold, probe_plugin, seconds):
    with support.serve("--plugin", probe_plugin, "--drain-seconds", seconds) as service:
        job, executor = hold(service)
        begin_drain(service)
        if seconds > 1:
            service.process.terminate()
        assert "the worker is stopping" in str(job.exception(60))
        assert service.process.wait(60) == 0
        assert "stopping with work in flight" in service.log()
        assert not is_running(executor)


def test_requests_past_the_cap_are_refused_until_a_place_is_free():
    caps = ("--max-requests", 2, "--max-queued-requests", 0)
    with support.serve(*METRICS, *caps) as service, held_call(service) as finish:
        with held_call(service):
            wait_until(lambda: calls.expands_in_flight(service) == 2)
            with pytest.raises(grpc.RpcError, match="limit of 2 requests in flight") as refusal:
                expand(service, calls.valid_request())
            assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert calls.errors(service, "overloaded") == 1
            support.cli("health", service.address)
        wait_until(lambda: calls.expands_in_flight(service) == 1)
        assert not expand(service, calls.valid_request()).error
        assert not finish().error


def test_requests_wait_their_turn_until_the_queue_is_full():
    caps = ("--max-requests", 1, "--max-queued-requests", 2)
    with (
        support.serve(*METRICS, *caps, *PATIENT) as service,
        futures.ThreadPoolExecutor() as threads,
        held_call(service) as finish,
    ):
        wait_until(lambda: calls.expands_in_flight(service) == 1)
        with held_call(service):  # Its caller leaves while it waits.
            queued = threads.submit(expand, service, calls.valid_request())
            wait_until(lambda: calls.expands_in_flight(service) == 3)
            with pytest.raises(grpc.RpcError, match="1 requests in flight, and 2 queued"):
                expand(service, calls.valid_request())
        assert not queued.done()
        begin_drain(service)
        assert not finish().error
        assert not queued.result().error
        assert service.process.wait(60) == 0


def test_by_default_a_burst_of_large_requests_is_answered():
    request = calls.valid_request()
    request.components.coders["of the caller"].spec.payload = bytes(1 << 20)
    packed, all_sent = request.SerializeToString(), threading.Event()

    def requests():
        all_sent.wait()
        yield packed

    with support.serve(*METRICS) as service, calls.connect(service.address) as channel:
        answers = [channel.stream_unary(calls.EXPAND).future(requests()) for _ in range(200)]
        try:
            wait_until(lambda: calls.expands_in_flight(service) == 200)
        finally:
            all_sent.set()
        assert all(b"generate_sequence" in answer.result(120) for answer in answers)
        assert calls.errors(service, "invalid") == 0


def test_workers_past_the_cap_are_refused_until_one_ends(hold, runner, probe_plugin, tmp_path):
    with support.serve("--plugin", probe_plugin, *METRICS, "--max-workers", 1) as service:

        def count(pipeline):
            return pipeline | service.transform("generate_sequence", start=0, end=1)

        job, _ = hold(service)
        assert metric(service, "tiebeam_workers") == 1
        with pytest.raises(RuntimeError, match="at its limit of 1 workers"):
            runner.run(count)
        assert calls.errors(service, "overloaded", "StartWorker") == 1
        (tmp_path / "release").touch()
        assert len(job.result(60)) == 3
        wait_until(lambda: metric(service, "tiebeam_workers") == 0)
        assert runner.run(count).rows == [(0,)]
