"""Changes to Python's direct runner (FnApiRunner)."""

import functools
import threading
from typing import Any

from apache_beam.portability import common_urns, python_urns
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import execution, fn_runner, worker_handlers
from apache_beam.runners.worker import data_plane
from apache_beam.utils.timestamp import MAX_TIMESTAMP, MIN_TIMESTAMP

from tiebeam.large_inputs import PIECE_BYTES, FlushingStream, PiecewiseStream, drained_if_abandoned
from tiebeam.lost_workers import Watch

# Without this, a Tiebeam worker guards against what `apply` mends.
PATCHED_RUNNER_URN = "tiebeam:protocol:patched_runner:v1"


class _WorkerHandler(worker_handlers.ExternalWorkerHandler):
    def start_worker(self) -> None:
        watch = Watch(self.control_conn)
        self._ended = threading.Event()
        open_stream, messages = self.data_conn.output_stream, self.data_conn._write_outputs
        self.data_conn.output_stream = lambda *ids: PiecewiseStream(
            open_stream(*ids), self._ended, watch.give_up
        )
        self.data_conn._write_outputs = lambda: drained_if_abandoned(messages())
        super().start_worker()

    def close(self) -> None:
        self._ended.set()
        super().close()


class _EmbeddedWorkerHandler(worker_handlers.EmbeddedWorkerHandler):
    def start_worker(self) -> None:
        open_stream = self.data_conn.output_stream
        self.data_conn.output_stream = lambda *ids: FlushingStream(open_stream(*ids))
        super().start_worker()


@functools.cache
def handle_workers() -> None:
    """Applies to each worker that the runner starts, or gets from a pool, from now on."""
    # Beam would join waiting pieces into 10 MiB, which no longer stay in the processor's cache.
    data_plane._DEFAULT_SIZE_FLUSH_THRESHOLD = PIECE_BYTES
    register = worker_handlers.WorkerHandler.register_environment(
        common_urns.environments.EXTERNAL.urn, beam_runner_api_pb2.ExternalPayload
    )
    register(_WorkerHandler)
    register = worker_handlers.WorkerHandler.register_environment(python_urns.EMBEDDED_PYTHON, None)
    register(_EmbeddedWorkerHandler)


def _stop_timed_flush() -> None:
    """The runner copies a bundle's input into a buffer, which another thread sends and then clears
    every second. Writes take no lock, so what is written between the two is dropped.
    """
    del worker_handlers.DATA_BUFFER_TIME_LIMIT_MS  # Fails if Beam has renamed it.
    worker_handlers.DATA_BUFFER_TIME_LIMIT_MS = 0


def _store_side_inputs_once() -> None:
    """After each run of a stage, the runner adds the stage's output to the side inputs that it
    feeds. It forgets that output only if it is also some stage's main input.
    """
    commit = execution.FnApiRunnerExecutionContext.commit_side_inputs_to_state

    def commit_and_forget(context: Any, side_inputs: Any) -> None:
        commit(context, side_inputs)
        for buffer_id, _ in side_inputs.values():
            if not context.buffer_id_to_consumer_pairs.get(buffer_id):
                context.pcoll_buffers.pop(buffer_id, None)

    execution.FnApiRunnerExecutionContext.commit_side_inputs_to_state = commit_and_forget


def _end_flattens_with_their_producers() -> None:
    """The runner takes a stage that feeds a Flatten for unfinished until every other reader of its
    input has run too. If one of those waits for a side input made from the Flatten, none ever does.
    """
    execute = fn_runner.FnApiRunner._execute_bundle

    def execute_and_mark(runner: Any, context: Any, bundle: Any, *args: Any) -> Any:
        stage = context.watermark_manager.get_stage_node(bundle.stage.name)
        flattens = {out: out._produced_watermark for out in stage.outputs if len(out.producers) > 1}
        for output in flattens:
            output.set_produced_watermark(MIN_TIMESTAMP)
        result = execute(runner, context, bundle, *args)
        # The runner raises that watermark once the stage has no residual or timer left.
        for output, before in flattens.items():
            if output._produced_watermark == MAX_TIMESTAMP:
                stage.output_watermark = lambda: MAX_TIMESTAMP
            output.set_produced_watermark(max(before, output._produced_watermark))
        return result

    fn_runner.FnApiRunner._execute_bundle = execute_and_mark


def apply() -> None:
    _end_flattens_with_their_producers()
    _stop_timed_flush()
    _store_side_inputs_once()
    worker_handlers.FNAPI_RUNNER_CAPABILITIES |= {PATCHED_RUNNER_URN}
