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
from tiebeam.estimates import annotate_inputs, remember_outputs
from tiebeam.offsets import OffsetCommit
from tiebeam.optimize import optimize_when_run, will_optimize
from tiebeam.patches.labels import SelfLabelled
from tiebeam.patches.pipeline import withholding_options
from tiebeam.payload import build_payload
from tiebeam.positions import ask_for_positions, connect_writer, keep_positions
from tiebeam.private import PrivateService
from tiebeam.python_inputs import advising_rows, as_rows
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
    with withholding_options(pipeline_of(inputs)):
        return inputs | label >> ExternalTransform(urn, payload, service)


class _Expansion:
    """Stands between Beam and a service for one Expand call, to pass estimates both ways."""

    def __init__(self, service: Service, inputs: Any) -> None:
        self._service = service
        self._inputs = inputs
        self.artifact_service = service.artifact_service

    def Expand(self, request: Any) -> Any:
        inputs = self._inputs
        if isinstance(inputs, list | tuple):
            inputs = {str(place): item for place, item in enumerate(inputs)}
        elif not isinstance(inputs, dict):
            inputs = dict.fromkeys(request.transform.inputs, inputs)
        # Estimates bring lookups, which only the optimizer keeps from waiting for each other.
        if will_optimize(pipeline_of(self._inputs)):
            annotate_inputs(request.transform, inputs)
        for position, tag in enumerate(inputs):  # A protobuf map has no order.
            request.transform.annotations[f"tiebeam:position:{tag}"] = b"%d" % position
        self._response = self._service.Expand(request)
        return self._response

    def apply(self, label: str, payload: bytes) -> Any:
        outputs = apply_external(self._inputs, label, payload, self)
        expanded = self._response.transform
        by_tag = outputs if isinstance(outputs, dict) else dict.fromkeys(expanded.outputs, outputs)
        remember_outputs(expanded, by_tag)
        steps = self._response.components.transforms
        optimize_when_run(pipeline_of(self._inputs), self._service, steps)
        return outputs


class TakesLists(SelfLabelled):
    """Takes a list of PCollections as a tuple of them. Beam would make it one's elements."""

    def _extract_input_pvalues(self, pvalueish: Any) -> Any:
        if isinstance(pvalueish, list) and any(isinstance(i, beam.PCollection) for i in pvalueish):
            pvalueish = tuple(pvalueish)
        return super()._extract_input_pvalues(pvalueish)


class Transform(TakesLists):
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
        entry = find_entry(service.transforms_for(pipeline_of(inputs)), self._name)
        # An iterator would be empty the next time that this transform is applied.
        self._options = {
            key: list(value) if isinstance(value, Iterator) else value
            for key, value in self._options.items()
        }
        options = dict(self._options)
        label = entry.name if entry else self._name
        inputs = as_rows(inputs, label)
        is_builtin = entry is not None and entry.plugin == "tiebeam"
        if entry and is_builtin:
            inputs = connect_writer(entry, inputs, options)
            ask_for_positions(entry, options)
        payload = build_payload(self._name, entry, options, self._folder)
        with advising_rows(inputs):
            outputs = _Expansion(service, inputs).apply(label, payload)
        if not (entry and is_builtin):
            return outputs
        outputs, read = keep_positions(entry, self._options, options, outputs)
        if read and read.commits_offsets:
            commit = functools.partial(Transform, "commit_kafka_offsets", expansion_service=service)
            finish_before_run(pipeline_of(inputs), OffsetCommit(read, commit))
        return outputs
