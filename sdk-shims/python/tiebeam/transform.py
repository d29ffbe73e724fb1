"""Calls any Tiebeam transform by name. The typed classes are built on this."""

import functools
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.portability import common_urns
from apache_beam.transforms.external import ExternalTransform

from tiebeam.assumptions import FIXED_DECIMAL_URN
from tiebeam.catalog import camel_case, find_entry
from tiebeam.offsets import OffsetCommit
from tiebeam.payload import build_payload
from tiebeam.positions import ask_for_positions, connect_writer, keep_positions
from tiebeam.private import PrivateService
from tiebeam.runs import finish_before_run, watch_runs
from tiebeam.service import RemoteService, Service

_private_service = PrivateService()
_remote_service = functools.cache(RemoteService)
_default_service: Service | str | None = None

# Beam warns, dozens of times a job, that it drops a DECIMAL's precision. Its coders keep it.
logging.getLogger("apache_beam.typehints.schemas").addFilter(
    lambda record: record.args != (FIXED_DECIMAL_URN,)
)


def set_default_service(service: Service | str | None) -> None:
    """Choose the service for transforms that name none. None undoes the choice."""
    global _default_service
    _default_service = service


def choose_service(service: Service | str | None) -> Service:
    """The given service, the default one, the one at TIEBEAM_ADDRESS, or a private one."""
    chosen = service or _default_service or os.environ.get("TIEBEAM_ADDRESS") or _private_service
    return _remote_service(chosen) if isinstance(chosen, str) else chosen


def pipeline_of(inputs: Any) -> Any:
    """The pipeline of a PCollection, or of a dict or sequence of them."""
    if isinstance(inputs, dict):
        inputs = list(inputs.values())
    return (inputs[0] if isinstance(inputs, list | tuple) else inputs).pipeline


def apply_external(inputs: Any, label: str, payload: bytes, service: object) -> Any:
    """Expand a SchemaTransform through anything that has the methods of Beam's client."""
    watch_runs(pipeline_of(inputs))
    urn = common_urns.schematransform_based_expand.urn
    return inputs | label >> ExternalTransform(urn, payload, service)


class Transform(beam.PTransform):
    """Any built-in or plugin transform. Several outputs come as a dict, by tag.

    Args:
        name: `[PLUGIN:]NAME[:vN]`, or a whole identifier. With no version, the latest is used.
        expansion_service: A `Service`, or the address of one.
        options: The transform's options. Relative paths start from the current folder.
    """

    def __init__(
        self, name: str, /, *, expansion_service: Service | str | None = None, **options: object
    ) -> None:
        super().__init__()
        self._name = name
        self._service = expansion_service
        self._options = options
        self._folder = Path.cwd()

    def default_label(self) -> str:
        if type(self) is not Transform:
            return type(self).__name__
        return camel_case(self._name.removeprefix("beam:schematransform:").replace(":", "_"))

    def expand(self, inputs: Any) -> Any:
        service = choose_service(self._service)
        service.check_pipeline(pipeline_of(inputs))
        entry = find_entry(service.transforms(), self._name)
        # An iterator would be empty the next time that this transform is applied.
        self._options = {
            key: list(value) if isinstance(value, Iterator) else value
            for key, value in self._options.items()
        }
        options = dict(self._options)
        is_builtin = entry is not None and entry.plugin == "tiebeam"
        if entry and is_builtin:
            inputs = connect_writer(entry, inputs, options)
            ask_for_positions(entry, options)
        payload = build_payload(self._name, entry, options, self._folder)
        outputs = apply_external(inputs, entry.name if entry else self._name, payload, service)
        if not (entry and is_builtin):
            return outputs
        outputs, read = keep_positions(entry, self._options, options, outputs)
        if read and read.commits_offsets:
            commit = functools.partial(Transform, "commit_kafka_offsets", expansion_service=service)
            finish_before_run(pipeline_of(inputs), OffsetCommit(read, commit))
        return outputs
