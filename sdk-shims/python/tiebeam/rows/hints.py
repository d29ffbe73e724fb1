"""The types of Python's annotations and values."""

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import functools
import types
import typing
from collections.abc import Iterable
from typing import Any

import apache_beam as beam
import numpy as np
import typing_extensions
from apache_beam.typehints import row_type, typehints
from apache_beam.typehints.schema_registry import SCHEMA_REGISTRY
from apache_beam.utils.timestamp import Timestamp

from tiebeam.patches.rows import typed_dict_of
from tiebeam.rows.schema import (
    INTEGER_BITS,
    NOTHING,
    NULL,
    UNKNOWN,
    Type,
    from_beam,
    holding,
    struct,
)

# The first that fits is taken, so a subclass comes before its base.
_CLASS_KINDS: list[tuple[Any, str]] = [
    ((bool, np.bool_), "BOOLEAN"),
    (np.int8, "TINYINT"),
    (np.int16, "SMALLINT"),
    (np.int32, "INT"),
    ((int, np.integer), "BIGINT"),
    (np.float32, "FLOAT"),
    ((float, np.floating), "DOUBLE"),
    (decimal.Decimal, "DECIMAL"),
    (str, "STRING"),
    ((bytes, bytearray), "BYTES"),
    ((datetime.datetime, Timestamp), "TIMESTAMP"),
    (datetime.date, "DATE"),
]
# Each is wider than those before it.
_NUMBERS = (*INTEGER_BITS, "FLOAT", "DOUBLE")
_OPTIONAL_KEY = typing_extensions.NotRequired
_WRAPPERS = (
    typing.Annotated,
    typing.Final,
    typing_extensions.Required,
    _OPTIONAL_KEY,
    typing_extensions.ReadOnly,
    beam.window.TimestampedValue,
)


def _unite_structs(one: Type, other: Type) -> Type:
    """A field that either lacks may be null."""
    ours, theirs = dict(one.fields), dict(other.fields)
    return struct((n, unite(ours.get(n, NULL), theirs.get(n, NULL))) for n in ours | theirs)


def _unite_kinds(one: Type, other: Type) -> Type:
    kinds = {one.kind, other.kind}
    if "NOTHING" in kinds:
        return other if one.kind == "NOTHING" else one
    if kinds == {"STRUCT"}:
        return _unite_structs(one, other)
    if "DECIMAL" in kinds and kinds <= {"DECIMAL", *INTEGER_BITS}:
        return Type("DECIMAL", digits=one.digits if one.digits == other.digits else ())
    if len(kinds) == 1 and len(one.fields) == len(other.fields):
        return holding(one.kind, *map(unite, one.items, other.items))
    if kinds <= set(_NUMBERS):
        widest = max(kinds, key=_NUMBERS.index)
        return Type("DOUBLE" if widest == "FLOAT" else widest)
    return UNKNOWN


def unite(one: Type, other: Type) -> Type:
    """The type that holds the values of both."""
    if one == other:
        return one
    return _unite_kinds(one, other).with_nulls(one.nullable or other.nullable)


def unite_all(found: Iterable[Type]) -> Type:
    return functools.reduce(unite, found, NOTHING)


def fill(declared: Type, found: Type) -> Type:
    """`declared`, with whatever it leaves open taken from `found`."""
    if declared.is_complete:
        return declared
    if declared.kind == found.kind == "STRUCT":
        theirs = dict(found.fields)
        fields = ((name, fill(item, theirs.get(name, UNKNOWN))) for name, item in declared.fields)
        return struct(fields).with_nulls(declared.nullable)
    if declared.kind == found.kind == "TUPLE" and len(declared.fields) == len(found.fields):
        return holding("TUPLE", *map(fill, declared.items, found.items))
    is_better = found.is_complete or declared.kind == "UNKNOWN"
    return found.with_nulls(found.nullable or declared.nullable) if is_better else declared


def annotations_of(owner: Any) -> dict[str, Any]:
    """Leaves out any that is a string which cannot be evaluated, such as a local class's name."""
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except (AttributeError, NameError, SyntaxError, TypeError):
        written = getattr(owner, "__annotations__", {})
    if len(written) < 2:
        return {}
    found: dict[str, Any] = {}
    for name, hint in written.items():
        found |= annotations_of(
            type("Field", (), {"__annotations__": {name: hint}, "__module__": owner.__module__})
        )
    return found


def field_names(cls: type) -> tuple[str, ...] | None:
    """For a named tuple, a dataclass or a TypedDict."""
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    if typing_extensions.is_typeddict(cls):
        return tuple(cls.__annotations__)
    return getattr(cls, "_fields", None) if issubclass(cls, tuple) else None


@functools.lru_cache(maxsize=1024)
def _from_class(cls: type, enclosing: frozenset[type]) -> Type:
    if row_type._user_type_is_generated(cls):
        # Its annotations lack the precision of a decimal.
        return from_beam(SCHEMA_REGISTRY.get_schema_by_id(vars(cls)[row_type._BEAM_SCHEMA_ID]))
    if issubclass(cls, enum.Enum):
        return unite_all(from_value(member.value) for member in cls.__members__.values())
    if (names := field_names(cls)) is None:
        return next((Type(kind) for base, kind in _CLASS_KINDS if issubclass(cls, base)), UNKNOWN)
    if cls in enclosing:
        return UNKNOWN
    hints, optional = annotations_of(cls), getattr(cls, "__optional_keys__", ())
    found = {name: from_hint(hints.get(name, Any), enclosing | {cls}) for name in names}
    return struct((n, item.with_nulls(item.nullable or n in optional)) for n, item in found.items())


def _from_constraint(hint: Any, enclosing: frozenset[type]) -> Type:
    def convert(item: Any) -> Type:
        return from_hint(item, enclosing)

    if declared := typed_dict_of(hint):
        return convert(declared)
    if isinstance(hint, row_type.RowTypeConstraint):
        if type(hint) is row_type.RowTypeConstraint:
            return convert(hint.user_type)
        return struct((name, convert(item)) for name, item in hint._fields)
    if isinstance(hint, typehints.UnionConstraint):
        return unite_all(map(convert, sorted(hint.union_types, key=str)))
    if isinstance(hint, typehints.TupleConstraint):
        return holding("TUPLE", *map(convert, hint.tuple_types))
    if hasattr(hint, "key_type"):
        return holding("MAP", convert(hint.key_type), convert(hint.value_type))
    return holding("ARRAY", convert(hint.inner_type)) if hasattr(hint, "inner_type") else UNKNOWN


def from_hint(hint: Any, enclosing: frozenset[type] = frozenset()) -> Type:
    """Takes Python's hints and Beam's. `enclosing` stops a class that holds itself."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is None or hint is types.NoneType:
        return NULL
    if isinstance(hint, typehints.TypeConstraint):
        return _from_constraint(hint, enclosing)
    if origin is None:
        # A NewType, or the alias that a `type` statement makes.
        if inner := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
            return from_hint(inner, enclosing)
        return _from_class(hint, enclosing) if isinstance(hint, type) else UNKNOWN
    if origin is typing.Literal:
        return unite_all(map(from_value, arguments))
    items = [from_hint(argument, enclosing) for argument in arguments]
    if origin in _WRAPPERS:
        return items[0].with_nulls(items[0].nullable or origin is _OPTIONAL_KEY)
    if origin in (typing.Union, types.UnionType):
        return unite_all(items)
    if not (items and isinstance(origin, type) and issubclass(origin, collections.abc.Iterable)):
        return UNKNOWN
    if issubclass(origin, collections.abc.Mapping):
        return holding("MAP", *items) if len(items) == 2 else UNKNOWN
    if origin is tuple and arguments[-1] is not ...:
        return holding("TUPLE", *items)
    return holding("ARRAY", items[0])


def from_value(value: Any) -> Type:
    """A dict whose keys are all strings is a row, as an object in JSON is."""
    if value is None:
        return NULL
    if isinstance(value, beam.window.TimestampedValue):
        return from_value(value.value)
    declared = from_hint(type(value))
    if declared.is_complete:
        return declared
    if declared.kind == "STRUCT":
        return fill(declared, struct((n, from_value(getattr(value, n))) for n in declared.names))
    if isinstance(value, beam.Row):
        value = value.as_dict()
    if isinstance(value, collections.abc.Mapping):
        if all(isinstance(key, str) for key in value):
            return struct((key, from_value(item)) for key, item in value.items())
        parts = (unite_all(map(from_value, part)) for part in (value, value.values()))
        return holding("MAP", *parts)
    if isinstance(value, tuple):
        return holding("TUPLE", *map(from_value, value))
    if isinstance(value, list | set | frozenset):
        return holding("ARRAY", unite_all(map(from_value, value)))
    return UNKNOWN
