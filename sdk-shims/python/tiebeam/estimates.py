"""Carries size estimates from one expansion to the next, and through Beam's simple transforms.

They decide only speed. One that is too low is worse than none.
"""

import contextlib
import logging
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.portability.api import schema_pb2
from apache_beam.transforms import window
from apache_beam.typehints.schemas import schema_from_element_type

from tiebeam.as_rows import AsRows
from tiebeam.producers import maker, producers

_ANNOTATION = "tiebeam:estimate:"
_FIELD_BYTES = 8
# Generous guesses at what a Python function puts in a field.
_TEXT_BYTES = 256
_COLLECTION_BYTES = 4096
_ONE_WINDOW_EACH = (window.GlobalWindows, window.FixedWindows, window.Sessions)


class Estimate(NamedTuple):
    rows: int
    size_bytes: int


def _held_bytes(value: object) -> int:
    """Besides the field that holds it."""
    if value is None or isinstance(value, int | float):
        return 0
    if isinstance(value, str):
        return len(value.encode(errors="replace"))
    if isinstance(value, bytes):
        return len(value)
    if isinstance(value, dict):
        return _held_bytes([*value, *value.values()])
    if isinstance(value, tuple | list | set | frozenset | beam.Row):
        return sum(_FIELD_BYTES + _held_bytes(item) for item in value)
    if hasattr(value, "__dict__"):
        return _held_bytes(list(vars(value).values()))
    return sys.getsizeof(value)


def _guessed_bytes(field_type: Any) -> int:
    """Besides the field itself."""
    kind = field_type.WhichOneof("type_info")
    if kind == "atomic_type":
        return _TEXT_BYTES if field_type.atomic_type in (schema_pb2.STRING, schema_pb2.BYTES) else 0
    if kind == "logical_type":
        return _guessed_bytes(field_type.logical_type.representation)
    if kind == "row_type":
        fields = field_type.row_type.schema.fields
        return sum(_FIELD_BYTES + _guessed_bytes(field.type) for field in fields)
    return _COLLECTION_BYTES


def _after_map(before: Estimate, element_type: Any) -> Estimate:
    try:
        fields = schema_from_element_type(element_type).fields
    except TypeError:
        return before  # Not rows yet, so a later Map will be the one to count.
    held = sum(_guessed_bytes(field.type) for field in fields)
    copied = before.size_bytes if held else 0
    return Estimate(before.rows, before.rows * (_FIELD_BYTES * len(fields) + held) + copied)


def _keeps_rows(transform: Any) -> bool:
    if type(transform) is beam.WindowInto:
        return type(transform.windowing.windowfn) in _ONE_WINDOW_EACH
    return type(transform) in (beam.Flatten, beam.Reshuffle) or maker(transform) == "Filter"


def _work_out(pcollection: Any) -> Estimate | None:
    for step in producers(pcollection):
        transform = step.transform
        if type(transform) is beam.Create:
            rows = len(transform.values)
            return Estimate(rows, max(rows * _FIELD_BYTES, sum(map(_held_bytes, transform.values))))
        is_map = maker(transform) in ("Map", "MapTuple") or isinstance(transform, AsRows)
        if is_map or _keeps_rows(transform):
            known = [found for source in step.inputs if (found := _estimate(source))]
            if len(known) < len(step.inputs):
                return None
            total = Estimate(sum(one.rows for one in known), sum(one.size_bytes for one in known))
            return _after_map(total, pcollection.element_type) if is_map else total
    return None


def _estimate(pcollection: Any) -> Estimate | None:
    if not hasattr(pcollection, "_tiebeam_estimate"):
        pcollection._tiebeam_estimate = _work_out(pcollection)
    found: Estimate | None = pcollection._tiebeam_estimate
    return found


def annotate_inputs(transform: Any, inputs: Mapping[str, Any]) -> None:
    """Adds what is known of each input, by tag, to a request's PTransform."""
    for tag, pcollection in inputs.items():
        try:
            found = _estimate(pcollection)
        except Exception as error:  # Users' values and types can raise anything.
            logging.getLogger("tiebeam").debug("No estimate for '%s': %s", tag, type(error))
            continue
        if found:
            transform.annotations[_ANNOTATION + tag] = b"%d %d" % found


def remember_outputs(transform: Any, outputs: Mapping[str, Any]) -> None:
    """Keeps what a response's PTransform says of each output, by tag."""
    for tag, pcollection in outputs.items():
        with contextlib.suppress(ValueError):
            rows, size_bytes = map(int, transform.annotations.get(_ANNOTATION + tag, b"").split())
            pcollection._tiebeam_estimate = Estimate(rows, size_bytes)
