"""Shows a service the whole pipeline as it is submitted, so that unread columns skip shuffles.

Only the runner's copy of the graph changes. A pipeline that is merely serialised may yet gain
consumers, and is left alone.
"""

import logging
import weakref
from collections.abc import Iterable
from typing import Any

from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_expansion_api_pb2, beam_runner_api_pb2
from apache_beam.runners.direct.direct_runner import SwitchingDirectRunner
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.portability.portable_runner import PortableRunner

from tiebeam.errors import TiebeamError
from tiebeam.service import Service

_OPTIMIZE_URN = "tiebeam:optimize:v1"
DOFN_URN = "beam:dofn:tiebeam:v1"

_Steps = dict[Service, set[str]]
_steps: "weakref.WeakKeyDictionary[Any, _Steps]" = weakref.WeakKeyDictionary()


def _mode(runner: Any) -> bytes | None:
    """None for a runner that may add consumers of its own, as InteractiveRunner does."""
    if isinstance(runner, FnApiRunner | PortableRunner | SwitchingDirectRunner):
        return b"rewire"  # These fuse any chain of our steps.
    return b"" if type(runner).__name__ == "DataflowRunner" else None


def will_optimize(pipeline: Any) -> bool:
    return _mode(pipeline.runner) is not None


def par_do_of(transform: Any) -> Any:
    """Empty for any other step."""
    is_par_do = transform.spec.urn == common_urns.primitives.PAR_DO.urn
    return beam_runner_api_pb2.ParDoPayload.FromString(transform.spec.payload if is_par_do else b"")


def _request(components: Any, own_ids: set[str], mode: bytes) -> Any:
    """Others' steps go as outlines, since their payloads hold pickles and secrets."""
    request = beam_expansion_api_pb2.ExpansionRequest(namespace="optimize")
    request.transform.unique_name = "optimize"
    request.transform.spec.urn = _OPTIMIZE_URN
    request.transform.spec.payload = mode
    for key, transform in components.transforms.items():
        sent = request.components.transforms[key]
        par_do = par_do_of(transform)
        if key in own_ids and par_do.do_fn.urn == DOFN_URN:
            sent.CopyFrom(transform)
            continue
        sent.unique_name, sent.environment_id = transform.unique_name, transform.environment_id
        sent.inputs.update(transform.inputs)
        sent.outputs.update(transform.outputs)
        sent.subtransforms.extend(transform.subtransforms)
        if transform.spec.urn:
            sent.spec.urn = transform.spec.urn
        if par_do.side_inputs:
            tags = {tag: beam_runner_api_pb2.SideInput() for tag in par_do.side_inputs}
            sent.spec.payload = type(par_do)(side_inputs=tags).SerializeToString()
    request.components.pcollections.MergeFrom(components.pcollections)
    request.components.windowing_strategies.MergeFrom(components.windowing_strategies)
    for strategy in request.components.windowing_strategies.values():
        if "pickled" in strategy.window_fn.urn:
            strategy.window_fn.payload = b""
    return request


def _optimize(components: Any, service: Service, own_ids: set[str], mode: bytes) -> None:
    request = _request(components, own_ids, mode)
    try:
        response = service.optimize(request)
    except TiebeamError as error:
        logging.getLogger("tiebeam").info("The pipeline runs unoptimised: %s", error)
        return
    for key, changed in response.components.transforms.items():
        components.transforms[key].CopyFrom(changed)


def _hook(pipeline: Any, steps: _Steps) -> None:
    run, to_runner_api = pipeline.run, pipeline.to_runner_api
    mode: bytes | None = None

    def submit(*args: Any, **kwargs: Any) -> Any:
        nonlocal mode
        mode = _mode(pipeline.runner)
        try:
            return run(*args, **kwargs)
        finally:
            mode = None

    def serialise(*args: Any, **kwargs: Any) -> Any:
        result = to_runner_api(*args, **kwargs)
        # With fake coders, Beam is only testing that it can read the graph back.
        if mode is not None and not kwargs.get("use_fake_coders"):
            proto = result[0] if isinstance(result, tuple) else result
            for service, own_ids in steps.items():
                _optimize(proto.components, service, own_ids, mode)
        return result

    pipeline.run, pipeline.to_runner_api = submit, serialise


def optimize_copy(pipeline: Any, components: Any) -> None:
    """Changes a serialised pipeline as submitting it would."""
    mode = _mode(pipeline.runner)
    for service, own_ids in _steps.get(pipeline, {}).items():
        if mode is not None:
            _optimize(components, service, own_ids, mode)


def optimize_when_run(pipeline: Any, service: Service, transform_ids: Iterable[str]) -> None:
    """Lets `service` change these transforms, once their consumers are all known."""
    if pipeline not in _steps:
        _steps[pipeline] = {}
        _hook(pipeline, _steps[pipeline])
    _steps[pipeline].setdefault(service, set()).update(transform_ids)
