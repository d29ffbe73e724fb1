"""The client side of an expansion service."""

import abc
import contextlib
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import grpc
from apache_beam.portability.api import beam_expansion_api_pb2
from apache_beam.transforms.external import ExpansionAndArtifactRetrievalStub

from tiebeam.catalog import Entry, read_discovery
from tiebeam.errors import TiebeamError
from tiebeam.paths import StrPath
from tiebeam.tls import tls_credentials

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_send_message_length", -1),
    ("grpc.enable_http_proxy", 0),
]
_OPTIMIZE_TIMEOUT_SECONDS = 60


class Service(abc.ABC):
    """A Tiebeam expansion service.

    It has the methods of Beam's own client, so `SchemaAwareExternalTransform` takes one too.
    """

    def __init__(self, credentials: grpc.ChannelCredentials | None = None) -> None:
        self._credentials = credentials
        self._channel_options: list[tuple[str, int | str]] = [*_CHANNEL_OPTIONS]
        self._lock = threading.RLock()
        self._stub: tuple[str, Any] | None = None
        self._catalogs: weakref.WeakKeyDictionary[Any, list[Entry]] = weakref.WeakKeyDictionary()

    @property
    @abc.abstractmethod
    def address(self) -> str:
        """Where the service listens."""

    def check_pipeline(self, pipeline: Any) -> None:  # noqa: B027
        """Raise if the pipeline's runner could not use this service's expansions."""

    def transforms(self) -> list[Entry]:
        """What the service offers."""
        request = beam_expansion_api_pb2.DiscoverSchemaTransformRequest()
        return read_discovery(self.DiscoverSchemaTransform(request))

    def transforms_for(self, pipeline: Any) -> list[Entry]:
        """As `transforms`, asking once a pipeline. By the next, a service may have new plugins."""
        if pipeline not in self._catalogs:
            self._catalogs[pipeline] = self.transforms()
        return self._catalogs[pipeline]

    def DiscoverSchemaTransform(self, request: Any) -> Any:
        with self._connection() as stub:
            return stub.DiscoverSchemaTransform(request)

    def Expand(self, request: Any) -> Any:
        with self._connection() as stub:
            response = stub.Expand(request)
        if response.error:
            raise TiebeamError(response.error)
        return response

    def optimize(self, request: Any) -> Any:
        """As Expand, but it never starts a service, nor waits long for one."""
        if not (connection := self._stub):
            raise TiebeamError("the Tiebeam service has gone")
        try:
            response = connection[1].Expand(request, timeout=_OPTIMIZE_TIMEOUT_SECONDS)
        except grpc.RpcError as error:
            raise TiebeamError(f"cannot use the Tiebeam service: {error.details()}") from None
        if response.error:
            raise TiebeamError(response.error)
        return response

    def artifact_service(self) -> Any:
        with self._connection() as stub:
            return stub.artifact_service()

    def _open_channel(self, address: str) -> grpc.Channel:
        if self._credentials:
            return grpc.secure_channel(address, self._credentials, self._channel_options)
        return grpc.insecure_channel(address, self._channel_options)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Any]:
        with self._lock:
            address = self.address
            if not self._stub or self._stub[0] != address:
                self._stub = address, ExpansionAndArtifactRetrievalStub(self._open_channel(address))
            stub = self._stub[1]
        try:
            yield stub
        except grpc.RpcError as error:
            self._stub = None
            raise TiebeamError(
                f"cannot use the Tiebeam service at {address}: {error.details()}"
            ) from None


class RemoteService(Service):
    """A `tiebeam serve` that is already running.

    Args:
        address: HOST:PORT, or unix:PATH, which takes no TLS files.
        credentials: gRPC's own, in place of the three files.
        tls_ca: The authority that signed the service's certificate. Default: TIEBEAM_TLS_CA.
        tls_cert: This client's certificate. Default: TIEBEAM_TLS_CERT.
        tls_key: Its private key. Default: TIEBEAM_TLS_KEY.
        tls_server_name: The name in the service's certificate, if it is not the address's host.
            Default: TIEBEAM_TLS_SERVER_NAME.
    """

    def __init__(
        self,
        address: str,
        credentials: grpc.ChannelCredentials | None = None,
        *,
        tls_ca: StrPath | None = None,
        tls_cert: StrPath | None = None,
        tls_key: StrPath | None = None,
        tls_server_name: str | None = None,
    ) -> None:
        name = tls_server_name or os.environ.get("TIEBEAM_TLS_SERVER_NAME")
        if not credentials and not address.startswith("unix:"):
            credentials = tls_credentials(tls_ca, tls_cert, tls_key, is_required=bool(name))
        super().__init__(credentials)
        if credentials and name:
            self._channel_options.append(("grpc.ssl_target_name_override", name))
        self._address = address

    @property
    def address(self) -> str:
        return self._address
