"""Embeds an expansion saved by `tiebeam expand --format pb`, as docs/precompiled.md sets out."""

from pathlib import Path
from typing import Any

from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_expansion_api_pb2
from apache_beam.transforms.environments import Environment
from google.protobuf.message import DecodeError

from tiebeam.assumptions import differences
from tiebeam.errors import TiebeamError
from tiebeam.paths import StrPath
from tiebeam.payload import build_payload
from tiebeam.python_inputs import as_rows
from tiebeam.service import Service
from tiebeam.transform import TakesLists, apply_external, choose_service, pipeline_of

_MAGIC = b"tiebeam-expansion "
_VERSION = b"1"
_PLACEHOLDER = b"@@@@@@@TIEBEAM_NAMESPACE@@@@@@@@"


def _service_environment(service: Service) -> Any:
    """All of a service's expansions have the same one, so the smallest will do."""
    payload = build_payload(
        "beam:schematransform:tiebeam:generate_sequence:v1", None, {"start": 0, "end": 1}, Path()
    )
    request = beam_expansion_api_pb2.ExpansionRequest(namespace="environment")
    request.transform.unique_name = "environment"
    request.transform.spec.urn = common_urns.schematransform_based_expand.urn
    request.transform.spec.payload = payload
    (environment,) = service.Expand(request).components.environments.values()
    return environment


class _SavedExpansion:
    """Answers Beam's Expand call from a file."""

    def __init__(self, path: Path, workers: Environment | Service) -> None:
        self._path = path
        self._workers = workers

    def _refusal(self, reason: str) -> TiebeamError:
        return TiebeamError(f"cannot embed {self._path}: {reason}")

    def _load(self, namespace: bytes) -> Any:
        try:
            first_line, _, body = self._path.read_bytes().partition(b"\n")
        except OSError as error:
            raise self._refusal(str(error.strerror)) from None
        if not first_line.startswith(_MAGIC):
            raise self._refusal("it was not written by `tiebeam expand --format pb`")
        if (version := first_line.removeprefix(_MAGIC)) != _VERSION:
            shown = version[:20].decode(errors="replace")
            raise self._refusal(f"its format is version {shown}: upgrade the tiebeam package")
        if len(namespace) > len(_PLACEHOLDER):
            raise self._refusal(f"the pipeline's namespace is over {len(_PLACEHOLDER)} bytes")
        body = body.replace(_PLACEHOLDER, namespace.ljust(len(_PLACEHOLDER), b"_"))
        try:
            response = beam_expansion_api_pb2.ExpansionResponse.FromString(body)
        except DecodeError:
            raise self._refusal("it is damaged") from None
        if len(response.components.environments) != 1 or not response.transform.outputs:
            raise self._refusal("it is damaged")
        return response

    def _pair_inputs(self, request: Any, response: Any) -> dict[str, str]:
        """The caller's PCollection id for each placeholder's."""
        assumed, actual = response.transform.inputs, dict(request.transform.inputs)
        if len(assumed) == len(actual) == 1:
            actual = dict(zip(assumed, actual.values(), strict=True))
        if set(assumed) != set(actual):
            raise self._refusal(f"it needs the inputs {sorted(assumed)}, not {sorted(actual)}")
        for tag in sorted(assumed):
            found = differences(response.components, assumed[tag], request.components, actual[tag])
            if reasons := "; ".join(found):
                raise self._refusal(f"input '{tag}' is not what it was expanded for: {reasons}")
        return {assumed[tag]: actual[tag] for tag in assumed}

    def _fill_environment(self, environment: Any) -> None:
        if isinstance(self._workers, Service):
            environment.CopyFrom(_service_environment(self._workers))
            return
        environment.urn, payload = self._workers.to_runner_api_parameter(None)
        environment.payload = payload.SerializeToString()

    def Expand(self, request: Any) -> Any:
        response = self._load(request.namespace.encode())
        components = response.components
        real_ids = self._pair_inputs(request, response)
        for placeholder in real_ids:
            del components.pcollections[placeholder]
        for transform in components.transforms.values():
            transform.inputs.update({t: real_ids.get(i, i) for t, i in transform.inputs.items()})
        response.transform.inputs.clear()
        response.transform.inputs.update(request.transform.inputs)
        self._fill_environment(*components.environments.values())
        components.MergeFrom(request.components)
        return response

    def artifact_service(self) -> Any:
        """Beam asks only when the environment has dependencies, as only a service's can."""
        return self._workers.artifact_service()


class Precompiled(TakesLists):
    """A saved expansion. Its inputs must be what it was expanded for.

    Args:
        path: The output of `tiebeam expand --format pb`.
        environment: Where it runs. With a Beam `DockerEnvironment`, `ProcessEnvironment` or
            `ExternalEnvironment`, building the pipeline needs no service and no tiebeam program.
            Otherwise it shares the workers of a `Service` or address, or of the default service.
    """

    def __init__(
        self, path: StrPath, *, environment: Environment | Service | str | None = None
    ) -> None:
        super().__init__()
        self._path = Path(path).absolute()
        self._environment = environment

    def default_label(self) -> str:
        return f"Precompiled({self._path.stem})"

    def expand(self, inputs: Any) -> Any:
        workers = self._environment
        if not isinstance(workers, Environment):
            workers = choose_service(workers)
            workers.check_pipeline(pipeline_of(inputs))
        inputs = as_rows(inputs, f"cannot embed {self._path}")
        return apply_external(inputs, "embedded", b"", _SavedExpansion(self._path, workers))
