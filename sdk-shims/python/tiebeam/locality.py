"""Tells when a job would need a private worker pool from afar, or after the pool has gone."""

import atexit
import contextlib
import ipaddress
import logging
import socket
import urllib.parse
from typing import Any

import grpc
from apache_beam.runners.runner import PipelineState

from tiebeam.errors import TiebeamError
from tiebeam.runs import watch_runs

_ADVICE = (
    "Choose workers that the runner starts, with tiebeam.set_default_service(tiebeam."
    'PrivateService(environment="process")) or environment="docker"; or run `tiebeam serve` '
    "beside the runner's workers and name it in TIEBEAM_ADDRESS."
)
_DATAFLOW_ADVICE = (
    "Dataflow starts workers only from container images: use tiebeam.set_default_service(tiebeam."
    'PrivateService(environment="docker", image=IMAGE)).'
)
_CLUSTER_OPTIONS = ("job_endpoint", "flink_master", "spark_master_url")
_DETACHING_OPTIONS = ("no_wait_until_finish", "output_executable_path", "template_location")


def _is_local(address: str) -> bool:
    if address in ("[auto]", "[local]", "embed") or address.startswith(("local[", "unix:")):
        return True
    try:
        host = urllib.parse.urlsplit(address if "://" in address else f"//{address}").hostname
        names = (None, "local", "localhost", socket.gethostname().lower())
        return host in names or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _obstacle(pipeline: Any) -> str | None:
    options = pipeline.options.get_all_options()
    for name in _CLUSTER_OPTIONS:
        if options.get(name) and not _is_local(options[name]):
            return f"--{name} names another machine"
    for name in _DETACHING_OPTIONS:
        if options.get(name):
            return f"--{name} lets the job run without this program"
    return None


def _warn_if_unfinished(result: Any) -> None:
    with contextlib.suppress(grpc.RpcError, ValueError):  # Its job server may be gone.
        if not PipelineState.is_terminal(result.state):
            logging.getLogger("tiebeam").error(
                "This program is ending, and its private Tiebeam workers with it, but a job that "
                "needs them has not finished. Call wait_until_finish(). Or: %s",
                _ADVICE,
            )


def _check_at_exit(result: Any) -> None:
    if not PipelineState.is_terminal(result.state):
        atexit.register(_warn_if_unfinished, result)


def require_local_job(pipeline: Any) -> None:
    """Raise if the options show that the job is remote or detached; else watch for that at exit."""
    observers = watch_runs(pipeline)
    if _check_at_exit in observers:
        return
    if "Dataflow" in type(pipeline.runner).__name__:
        obstacle, advice = "Dataflow runs the job on other machines", _DATAFLOW_ADVICE
    else:
        obstacle, advice = _obstacle(pipeline) or "", _ADVICE
    if obstacle:
        raise TiebeamError(
            "a private Tiebeam service runs workers only for local jobs that this program waits "
            f"for, and {obstacle}. {advice}"
        )
    observers.add(_check_at_exit)
