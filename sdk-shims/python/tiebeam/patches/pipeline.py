"""Tells Tiebeam's workers when all of a pipeline's Python workers have the exact coders.

Unless told so, they stop any value that Beam's own coders would change.
"""

import contextlib
import functools
import shlex
import sys
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.internal import pickler
from apache_beam.options.pipeline_options import DebugOptions, SetupOptions
from apache_beam.portability import common_urns, python_urns
from apache_beam.portability.api import beam_runner_api_pb2

from tiebeam.patches import coders

_EXACT_MARK = " [tiebeam:exact]"
_WORKER_MAIN = "apache_beam.runners.worker.sdk_worker_main"


def _patch_subprocess(environment: Any) -> bool:
    """FnApiRunner's own worker processes run on this machine, so they can read the file."""
    if environment.payload.decode() != f"{sys.executable} -m {_WORKER_MAIN}":
        return False
    program = (
        f"import pathlib, runpy; patch = {{}}; exec(pathlib.Path({coders.__file__!r}).read_text(), "
        f"patch); patch['apply'](); runpy.run_module({_WORKER_MAIN!r}, run_name='__main__')"
    )
    environment.payload = shlex.join([sys.executable, "-c", program]).encode()
    return True


def _make_exact(environment: Any, options: Any) -> bool:
    """Whether its workers will have the exact coders without being told to import them."""
    if environment.urn == python_urns.EMBEDDED_PYTHON_LOOPBACK:
        return not options.view_as(DebugOptions).lookup_experiment("use_loopback_process_worker")
    if environment.urn == python_urns.SUBPROCESS_SDK:
        return _patch_subprocess(environment)
    return environment.urn in (python_urns.EMBEDDED_PYTHON, python_urns.EMBEDDED_PYTHON_GRPC)


def load_dofn(pickled: bytes) -> Any:
    return pickler.loads(pickled)


class _NeedsPackage:
    """Unpickles as the DoFn, but only with this package. Beam just logs a plugin's absence."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return load_dofn, (self._pickled,)


def _require_package(transforms: Any) -> None:
    for transform in transforms:
        if transform.spec.urn != common_urns.primitives.PAR_DO.urn:
            continue
        par_do = beam_runner_api_pb2.ParDoPayload.FromString(transform.spec.payload)
        if par_do.do_fn.urn == python_urns.PICKLED_DOFN_INFO:
            par_do.do_fn.payload = pickler.dumps(_NeedsPackage(par_do.do_fn.payload))
            transform.spec.payload = par_do.SerializeToString()


def _mark(components: Any, options: Any) -> None:
    # The other environments came from expansion services.
    own = [item for key, item in components.environments.items() if key.startswith("ref_")]
    if len(own) == len(components.environments):
        return
    if not all(_make_exact(environment, options) for environment in own):
        if "tiebeam" not in (options.view_as(SetupOptions).beam_plugins or ()):
            return
        _require_package(components.transforms.values())
    for key, collection in components.pcollections.items():
        if key.startswith("ref_"):
            collection.unique_name += _EXACT_MARK


@contextlib.contextmanager
def withholding_options(pipeline: Any) -> Iterator[None]:
    """Beam parses all options again to send them with each Expand call. Tiebeam reads none."""
    attributes = vars(pipeline.options)
    attributes["to_runner_api"] = lambda: None
    try:
        yield
    finally:
        attributes.pop("to_runner_api", None)


def apply() -> None:
    translate = beam.Pipeline.to_runner_api

    @functools.wraps(translate)
    def to_runner_api(pipeline: Any, *args: Any, **kwargs: Any) -> Any:
        result = translate(pipeline, *args, **kwargs)
        proto = result[0] if isinstance(result, tuple) else result
        _mark(proto.components, pipeline._options)
        return result

    beam.Pipeline.to_runner_api = to_runner_api
