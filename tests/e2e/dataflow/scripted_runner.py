"""A runner that a test drives by hand, for requests that only Dataflow makes."""

import contextlib
import queue
import subprocess
from concurrent import futures

import grpc
from apache_beam.portability.api import beam_fn_api_pb2 as fn
from apache_beam.portability.api import beam_fn_api_pb2_grpc as fn_grpc
from apache_beam.portability.api import beam_provision_api_pb2 as provision
from apache_beam.portability.api import beam_provision_api_pb2_grpc as provision_grpc

import support


class Stream:
    """The runner's end of a stream that goes both ways."""

    def __init__(self, threads):
        self._threads, self._outgoing, self._incoming = threads, queue.Queue(), queue.Queue()

    def __call__(self, messages, _context):
        self._threads.submit(lambda: [self._incoming.put(message) for message in messages])
        return iter(self._outgoing.get, None)

    def send(self, message):
        """None ends the stream."""
        self._outgoing.put(message)

    def receive(self):
        return self._incoming.get(timeout=60)


class ScriptedRunner(fn_grpc.BeamFnControlServicer):
    def __init__(self, threads, address):
        self.address = address
        self.descriptor = fn.ProcessBundleDescriptor(id="stage")
        self.Control, self.Data, self.WorkerStatus = (Stream(threads) for _ in range(3))

    def GetProvisionInfo(self, _request, _context):
        here = {"url": self.address}
        info = {"control_endpoint": here, "status_endpoint": here}
        return provision.GetProvisionInfoResponse(info=info)

    def GetProcessBundleDescriptor(self, _request, _context):
        return self.descriptor


@contextlib.contextmanager
def with_a_worker():
    """Yields the runner. Its worker starts as a container's would, and must end cleanly."""
    threads = futures.ThreadPoolExecutor(8)
    server = grpc.server(threads)
    runner = ScriptedRunner(threads, f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    provision_grpc.add_ProvisionServiceServicer_to_server(runner, server)
    fn_grpc.add_BeamFnControlServicer_to_server(runner, server)
    fn_grpc.add_BeamFnDataServicer_to_server(runner, server)
    fn_grpc.add_BeamFnWorkerStatusServicer_to_server(runner, server)
    server.start()
    command = [support.binary(), "--id=sdk-0-0", f"--provision_endpoint={runner.address}"]
    with subprocess.Popen(command) as worker:
        try:
            yield runner
            runner.Control.send(None)
            assert worker.wait(60) == 0
        finally:
            worker.kill()
            for stream in (runner.Control, runner.Data, runner.WorkerStatus):
                stream.send(None)
            server.stop(None).wait()
