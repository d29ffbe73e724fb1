"""Beam's Flink job server: with Flink inside it, or in front of a standalone cluster."""

import contextlib
import dataclasses
import json
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from runners.java import FAST_START, java, job_server_flags
from runners.processes import LOOPBACK, Process, free_port, running, scratch_folder

_JOB_SERVER = "org.apache.beam.runners.flink.FlinkJobServerDriver"
_JOB_MANAGER = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
_TASK_MANAGER = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"

_COMMON_SETTINGS = {
    "jobmanager.bind-host": LOOPBACK,
    "jobmanager.rpc.address": LOOPBACK,
    "rest.address": LOOPBACK,
    "rest.bind-address": LOOPBACK,
    "taskmanager.bind-host": LOOPBACK,
    "taskmanager.host": LOOPBACK,
    "parallelism.default": "2",
    # Beam is already on the class path; loading it afresh for each job only costs time.
    "classloader.resolve-order": "parent-first",
    "classloader.check-leaked-classloader": "false",
    # A busy machine must not look like a lost task manager.
    "heartbeat.timeout": "300 s",
    "pekko.ask.timeout": "120 s",
}

_CLUSTER_SETTINGS = {
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": "3",
    "restart-strategy.fixed-delay.delay": "1 s",
    "taskmanager.numberOfTaskSlots": "1",
    # Flink's start-up scripts would work these out, but they are not published to Maven.
    "taskmanager.cpu.cores": "1",
    "taskmanager.memory.framework.heap.size": "128m",
    "taskmanager.memory.framework.off-heap.size": "128m",
    "taskmanager.memory.task.heap.size": "1g",
    "taskmanager.memory.task.off-heap.size": "256m",
    "taskmanager.memory.managed.size": "256m",
    "taskmanager.memory.network.min": "128m",
    "taskmanager.memory.network.max": "128m",
    "taskmanager.memory.jvm-metaspace.size": "256m",
    "taskmanager.memory.jvm-overhead.min": "192m",
    "taskmanager.memory.jvm-overhead.max": "192m",
}


@dataclasses.dataclass(frozen=True)
class FlinkCluster:
    """By default, two one-slot task managers, which try a failed task three more times."""

    endpoint: str
    rest_address: str
    task_managers: list[Process]

    def version(self) -> str:
        return str(_get_json(self.rest_address, "config")["flink-version"])

    def latest_job(self) -> Any:
        """Flink's summary of it, or None."""
        jobs = _get_json(self.rest_address, "jobs/overview")["jobs"]
        return max(jobs, key=lambda job: job["start-time"], default=None)

    def completed_checkpoints(self) -> int:
        """Of the latest job."""
        path = f"jobs/{self.latest_job()['jid']}/checkpoints"
        return int(_get_json(self.rest_address, path)["counts"]["completed"])

    def cancel_latest_job(self) -> None:
        """Beam's own `cancel` leaves it running on the cluster."""
        if not self._latest_job_has_ended():
            _get_json(self.rest_address, f"jobs/{self.latest_job()['jid']}?mode=cancel", "PATCH")
        self.task_managers[0].wait_until(self._latest_job_has_ended)

    def _latest_job_has_ended(self) -> bool:
        job = self.latest_job()
        return not job or job["state"] in ("CANCELED", "FAILED", "FINISHED")

    def failures(self) -> list[str]:
        """Why tasks of the latest job failed, oldest first. Beam reports only the last cause."""
        if not (job := self.latest_job()):
            return []
        history = _get_json(self.rest_address, f"jobs/{job['jid']}/exceptions")["exceptionHistory"]
        return [
            _describe(failure)
            for restart in reversed(history["entries"])
            for failure in (restart, *restart["concurrentExceptions"])
        ]

    @contextlib.contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Adds `failures` to an error that leaves the block."""
        try:
            yield
        except Exception as error:
            history = "\n".join(self.failures())
            raise RuntimeError(f"{error}\nFlink's exception history:\n{history}") from error


@contextlib.contextmanager
def flink() -> Iterator[str]:
    """Each job gets a mini-cluster of its own, and is not restarted when it fails."""
    port = free_port()
    with scratch_folder() as folder:
        _write_settings(folder, {"rest.bind-port": "0"})
        command = java("flink", folder, *_job_server(folder, port, "[local]"))
        with running("flink", command, folder) as process:
            yield process.wait_for_port(port)


@contextlib.contextmanager
def flink_cluster(
    task_managers: int = 2,
    settings: dict[str, str] | None = None,
    jvm_flags: Sequence[str] = FAST_START,
) -> Iterator[FlinkCluster]:
    job_port, rest_port, rpc_port = free_port(), free_port(), free_port()
    rest_address = f"{LOOPBACK}:{rest_port}"
    with scratch_folder() as folder, contextlib.ExitStack() as stack:

        def start(role: str, *arguments: str) -> Process:
            command = java("flink", folder, *arguments, flags=jvm_flags)
            return stack.enter_context(running(f"flink-cluster-{role}", command, folder))

        ports = {"rest.port": str(rest_port), "jobmanager.rpc.port": str(rpc_port)}
        _write_settings(folder, _CLUSTER_SETTINGS | ports | (settings or {}))
        config = ("--configDir", str(folder))
        job_manager = start("job-manager", _JOB_MANAGER, *config)
        job_server = start("job-server", *_job_server(folder, job_port, rest_address))
        # A task manager that finds no job manager waits ten seconds before it looks again.
        job_manager.wait_for_port(rest_port)
        started = [
            start(f"task-manager-{index}", _TASK_MANAGER, *config) for index in range(task_managers)
        ]
        for process in started:
            process.wait_until(lambda: _has_task_managers(rest_address, task_managers))
        yield FlinkCluster(job_server.wait_for_port(job_port), rest_address, started)


def _job_server(folder: Path, port: int, master: str) -> list[str]:
    flags = [*job_server_flags(port), f"--flink-master={master}", f"--flink-conf-dir={folder}"]
    return [_JOB_SERVER, *flags]


def _write_settings(folder: Path, settings: dict[str, str]) -> None:
    lines = (f"{key}: {value}\n" for key, value in (_COMMON_SETTINGS | settings).items())
    (folder / "flink-conf.yaml").write_text("".join(lines))


def _describe(failure: dict[str, Any]) -> str:
    """The task, and its chain of causes without the stack frames."""
    causes = (line for line in failure["stacktrace"].splitlines() if not line.startswith("\t"))
    task = failure.get("taskName", "The job")
    place = failure.get("taskManagerId", "the job manager")
    return "\n    ".join([f"{task} on {place}, at {failure['timestamp']} ms:", *causes])


def _has_task_managers(rest_address: str, count: int) -> bool:
    try:
        return bool(_get_json(rest_address, "overview")["taskmanagers"] == count)
    except OSError:
        return False


def _get_json(address: str, path: str, method: str = "GET") -> Any:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(f"http://{address}/{path}", method=method)
    with without_proxy.open(request, timeout=60) as response:
        return json.load(response)
