"""Encodes a transform's options as Beam's SchemaTransformPayload.

Each value is sent with the type that it has, so the service is the one judge of what fits.
"""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from apache_beam import coders
from apache_beam.portability.api import external_transforms_pb2, schema_pb2

from tiebeam.catalog import Entry, Kind, Option
from tiebeam.errors import TiebeamError
from tiebeam.parameters import type_parameters

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_STRING = schema_pb2.FieldType(atomic_type=schema_pb2.STRING)
_TEXT = coders.StrUtf8Coder()
_VARINT = coders.VarIntCoder()

# A schema FieldType, and a value's encoding.
_Typed = tuple[Any, bytes]


def _row(fields: Mapping[str, _Typed]) -> _Typed:
    """Beam's row coder would do this, but it takes only names that are Python identifiers."""
    schema = schema_pb2.Schema(
        fields=[schema_pb2.Field(name=name, type=type_) for name, (type_, _) in fields.items()]
    )
    empty_null_bitmap = b"\0"
    values = b"".join(encoded for _, encoded in fields.values())
    return (
        schema_pb2.FieldType(row_type=schema_pb2.RowType(schema=schema)),
        _VARINT.encode(len(fields)) + empty_null_bitmap + values,
    )


def _atom(atomic_type: int, coder: Any, value: object) -> _Typed:
    return schema_pb2.FieldType(atomic_type=atomic_type), coder.encode_nested(value)


def _text(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"needs strings, not {type(value).__name__}")
    return str(os.fspath(value))


def _setting(value: object) -> str:
    """A map's value. Maps configure other libraries, which spell numbers and flags as text."""
    return str(value).lower() if isinstance(value, numbers.Real) else _text(value)


def _resolve(path: str, folder: Path) -> str:
    # Joined as text: Path would drop the trailing slash that makes a prefix a folder.
    return path if not path or path.startswith("/") or _URL.match(path) else f"{folder}/{path}"


def _encode(value: object, option: Option, folder: Path) -> _Typed:
    def string(item: object) -> str:
        return _resolve(_text(item), folder) if option.is_path else _text(item)

    if isinstance(value, str | os.PathLike):
        return _atom(schema_pb2.STRING, _TEXT, string(value))
    if isinstance(value, bool):
        return _atom(schema_pb2.BOOLEAN, coders.BooleanCoder(), value)
    if isinstance(value, numbers.Integral):
        if not -(2**63) <= int(value) < 2**63:
            raise ValueError("does not fit in 64 bits")
        return _atom(schema_pb2.INT64, _VARINT, int(value))
    if isinstance(value, numbers.Real):
        return _atom(schema_pb2.DOUBLE, coders.FloatCoder(), float(value))
    if isinstance(value, Mapping) and option.kind is Kind.ERROR_HANDLING:
        return _row({_text(k): _atom(schema_pb2.STRING, _TEXT, _text(v)) for k, v in value.items()})
    if isinstance(value, Mapping):
        map_type = schema_pb2.MapType(key_type=_STRING, value_type=_STRING)
        entries = {_text(key): _setting(item) for key, item in value.items()}
        encoded = coders.MapCoder(_TEXT, _TEXT).encode_nested(entries)
        return schema_pb2.FieldType(map_type=map_type), encoded
    if isinstance(value, Iterable) and not isinstance(value, bytes | set | frozenset):
        array_type = schema_pb2.ArrayType(element_type=_STRING)
        encoded = coders.IterableCoder(_TEXT).encode_nested(list(map(string, value)))
        return schema_pb2.FieldType(array_type=array_type), encoded
    raise ValueError(f"cannot be a value of type {type(value).__name__}")


def build_payload(
    name: str, entry: Entry | None, options: Mapping[str, object], folder: Path
) -> bytes:
    """Relative paths are taken from `folder`. An option that is None is left out."""
    declared = {option.name: option for option in entry.options} if entry else {}
    if entry and entry.is_query:  # Paths in its SQL are found only by the service.
        given = options.get("working_directory") or ""
        if isinstance(given, str | os.PathLike):
            options = {**options, "working_directory": folder / given}
    fields = {}
    for key, value in sorted(options.items()):
        if value is None:
            continue
        option = declared.get(key, Option(key, Kind.STRING))
        if entry and entry.takes_values(option) and isinstance(value, Mapping):
            value = type_parameters(value)
        try:
            fields[key] = _encode(value, option, folder)
        except ValueError as error:
            label = entry.name if entry else name
            raise TiebeamError(f"{label}: option '{key}' {error}") from None
    row_type, row = _row(fields)
    payload: bytes = external_transforms_pb2.SchemaTransformPayload(
        identifier=entry.identifier if entry else name,
        configuration_schema=row_type.row_type.schema,
        configuration_row=row,
    ).SerializeToString()
    return payload
