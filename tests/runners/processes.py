"""Server processes that end with the tests and leave their logs behind."""

import contextlib
import dataclasses
import fcntl
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("TIEBEAM_CACHE", ROOT / ".cache")).absolute()
LOGS = ROOT / os.environ.get("TIEBEAM_LOGS", "build/runner-logs")
LOOPBACK = "127.0.0.1"
# Google's libraries, which Beam brings, would look for a metadata server, and Spark for a
# network interface to call its own.
STAY_LOCAL = {"NO_GCE_CHECK": "true", "SPARK_LOCAL_IP": LOOPBACK}

_START_TIMEOUT_S = 240
_LOG_TAIL_CHARS = 4000
# Below the ports that Linux gives to any socket that asks for none in particular.
_PORTS = range(10_000, 32_768)
# Shuffled, so that test processes which run side by side do not try the same ones.
_unused_ports = iter(random.Random().sample(_PORTS, len(_PORTS)))


@dataclasses.dataclass(frozen=True)
class Process:
    name: str
    popen: "subprocess.Popen[bytes]"
    log: Path

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while not ready():
            if self.popen.poll() is not None or time.monotonic() > deadline:
                tail = self.log.read_text(errors="replace")[-_LOG_TAIL_CHARS:]
                raise RuntimeError(f"{self.name} did not start. {self.log} ends:\n{tail}")
            time.sleep(0.2)

    def wait_for_port(self, port: int) -> str:
        """Returns HOST:PORT once something listens there."""

        def is_listening() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, port)) == 0

        self.wait_until(is_listening)
        return f"{LOOPBACK}:{port}"


def fetched(runner: str, file_name: str) -> Path:
    """A file of the cache, after making sure that the runner has been fetched."""
    subprocess.run([ROOT / "scripts" / "setup-runner.sh", runner], check=True)
    return CACHE / file_name


def output_of(*command: str | Path, **options: Any) -> str:
    """Runs a command to its end. If it fails, the error has what it printed."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        printed = done.stdout[-_LOG_TAIL_CHARS:] + done.stderr[-_LOG_TAIL_CHARS:]
        raise RuntimeError(f"{command[0]} ended with status {done.returncode}:\n{printed}")
    return done.stdout


def from_conda_forge(package: str, version: str) -> Path | None:
    """A folder of the cache that holds the package, if micromamba is there to fetch it."""
    prefix = CACHE / package
    CACHE.mkdir(parents=True, exist_ok=True)
    # Suites that run side by side share micromamba's downloads.
    with (CACHE / "conda-forge.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if any(prefix.glob(f"conda-meta/{package}-{version}*.json")):
            return prefix
        if not shutil.which("micromamba"):
            return None
        source = ["--override-channels", "--channel=conda-forge", f"{package}={version}"]
        output_of("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, *source)
    return prefix


def free_port() -> int:
    """A port that no earlier call gave, and that stays free while its server starts or restarts."""
    for port in _unused_ports:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((LOOPBACK, port))
            return port
    raise RuntimeError(f"no port is left in {_PORTS}")


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tiebeam-runner-", ignore_cleanup_errors=True) as path:
        yield Path(path)


@contextlib.contextmanager
def running(name: str, command: Sequence[str | Path], folder: Path) -> Iterator[Process]:
    """Runs a server in `folder`, with its output in LOGS/NAME.log."""
    LOGS.mkdir(parents=True, exist_ok=True)
    log = LOGS / f"{name}.log"
    with log.open("wb") as output:
        popen = subprocess.Popen(
            # The kernel ends the server even if the tests are killed.
            ["setpriv", "--pdeathsig", "KILL", *command],
            cwd=folder,
            env=os.environ | STAY_LOCAL,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        yield Process(name, popen, log)
    finally:
        popen.kill()
        popen.wait()
