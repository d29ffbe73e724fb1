"""Starts real Beam runners on loopback. `scripts/setup-runner.sh` fetches them."""

import contextlib
import os
from collections.abc import Iterator

from runners.flink import FlinkCluster, flink, flink_cluster
from runners.prism import prism
from runners.spark import spark

__all__ = ["NAMES", "FlinkCluster", "endpoint_variable", "flink_cluster", "job_server"]

_LAUNCHERS = {"prism": prism, "flink": flink, "spark": spark}
NAMES = tuple(_LAUNCHERS)


def endpoint_variable(name: str) -> str:
    return f"TIEBEAM_{name.upper()}_ENDPOINT"


@contextlib.contextmanager
def job_server(name: str) -> Iterator[str]:
    """Yields the job endpoint of a new runner, or the one that TIEBEAM_<NAME>_ENDPOINT names."""
    running = os.environ.get(endpoint_variable(name))
    if running:
        yield running
        return
    with _LAUNCHERS[name]() as endpoint:
        yield endpoint
