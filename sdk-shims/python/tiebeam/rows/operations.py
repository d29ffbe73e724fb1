"""The types that Python's operators, and its best-known functions and methods, give."""

import dataclasses
import datetime
import decimal
import math
from collections.abc import Mapping, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from tiebeam.rows.hints import field_names, fill, from_hint, unite, unite_all
from tiebeam.rows.schema import INTEGER_BITS, NOTHING, UNKNOWN, Type, holding, struct

BOOLEAN, BIGINT, DOUBLE, STRING = map(Type, ("BOOLEAN", "BIGINT", "DOUBLE", "STRING"))
_DATE, _TIMESTAMP = Type("DATE"), Type("TIMESTAMP")
_INTEGERS = {"BOOLEAN", *INTEGER_BITS}
_REALS = {"FLOAT", "DOUBLE"}


def _table(*entries: tuple[str, Type]) -> dict[str, Type]:
    return {name: result for names, result in entries for name in names.split()}


_DATE_PARTS = ("year month day hour minute second microsecond micros", BIGINT)
_DATE_METHODS = _table(
    ("isoformat strftime to_rfc3339", STRING),
    ("weekday isoweekday toordinal seconds", BIGINT),
    ("timestamp", DOUBLE),
    ("date", _DATE),
    ("astimezone to_utc_datetime", _TIMESTAMP),
)
_METHODS = {
    "STRING": _table(
        ("lower upper title capitalize casefold strip lstrip rstrip replace join format", STRING),
        ("removeprefix removesuffix zfill ljust rjust center", STRING),
        ("startswith endswith isdigit isalpha isalnum isspace islower isupper", BOOLEAN),
        ("find rfind index count", BIGINT),
        ("split rsplit splitlines partition rpartition", holding("ARRAY", STRING)),
        ("encode", Type("BYTES")),
    ),
    "BYTES": _table(("decode hex", STRING)),
    "DECIMAL": _table(("quantize normalize sqrt", Type("DECIMAL"))),
    "DATE": _DATE_METHODS | {"replace": _DATE},
    "TIMESTAMP": _DATE_METHODS | {"replace": _TIMESTAMP},
}
_FUNCTIONS: list[tuple[tuple[Any, ...], Type]] = [
    ((len, hash, ord, math.floor, math.ceil, math.trunc), BIGINT),
    ((repr, chr, format, hex), STRING),
    ((any, all, isinstance, math.isnan, math.isinf, math.isfinite), BOOLEAN),
    ((math.sqrt, math.exp, math.log, math.log2, math.log10, math.pow, math.hypot), DOUBLE),
    ((math.sin, math.cos, math.tan, math.atan2, math.radians, math.degrees), DOUBLE),
    ((range,), holding("ARRAY", BIGINT)),
]
_HAVE_FACTORIES = (datetime.date, datetime.datetime, decimal.Decimal, Timestamp)


def item_of(collection: Type) -> Type:
    """What iterating over it gives."""
    if collection.kind in ("ARRAY", "MAP"):
        return collection.items[0]
    if collection.kind == "TUPLE":
        return unite_all(collection.items)
    return {"NOTHING": NOTHING, "STRING": STRING}.get(collection.kind, UNKNOWN)


def attribute(owner: Type, name: str) -> Type | None:
    """None if it may be a method."""
    if owner.kind in ("DATE", "TIMESTAMP"):
        return _table(_DATE_PARTS).get(name)
    return dict(owner.fields).get(name)


def subscript(owner: Type, key: object) -> Type:
    """`key` is its value if that is known, and otherwise None."""
    if owner.kind == "MAP":
        return owner.items[1]
    if owner.kind not in ("STRUCT", "TUPLE"):
        return owner.with_nulls(False) if isinstance(key, slice) else item_of(owner)
    if isinstance(key, int):
        return owner.items[key]
    return dict(owner.fields).get(key, UNKNOWN) if isinstance(key, str) else UNKNOWN


def merge(record: Type, other: Type) -> Type:
    """As `record | other` of dicts."""
    if record.kind == other.kind == "STRUCT":
        return struct((dict(record.fields) | dict(other.fields)).items())
    return UNKNOWN


def without(record: Type, key: object) -> Type:
    """As a dict is after `del record[key]`. `key` is None if its value is not known."""
    if record.kind != "STRUCT":
        return record
    if not isinstance(key, str):
        return UNKNOWN
    return struct(field for field in record.fields if field[0] != key)


def binary(symbol: str, left: Type, right: Type) -> Type:
    kinds = {left.kind, right.kind}
    if kinds <= _INTEGERS:
        is_logic = kinds == {"BOOLEAN"} and symbol in "&|^"
        return DOUBLE if symbol == "/" else BOOLEAN if is_logic else BIGINT
    if kinds <= _INTEGERS | _REALS:
        return DOUBLE
    if kinds <= _INTEGERS | {"DECIMAL"}:
        return Type("DECIMAL")
    if left.kind in ("STRING", "BYTES"):
        return Type(left.kind)
    if left.kind in ("DATE", "TIMESTAMP") and right.kind != left.kind:
        return Type(left.kind)
    if kinds == {"ARRAY"}:
        return unite(left, right).with_nulls(False)
    return merge(left, right) if symbol == "|" else UNKNOWN


def _replacement(old: Type, new: Type) -> Type:
    """A field keeps its type where that is meant for such values, as INT is for any integer."""
    if new.kind in ("UNKNOWN", "NOTHING"):
        keeps_type = True
    elif old.kind in ("DECIMAL", *_REALS):
        keeps_type = new.kind in (*INTEGER_BITS, *(_REALS if old.kind in _REALS else ["DECIMAL"]))
    else:
        keeps_type = {old.kind, new.kind} <= INTEGER_BITS.keys() or unite(old, new) == old
    return (old if keeps_type else new).with_nulls(old.nullable or new.nullable)


def _replace(record: Type, changes: Mapping[str, Type]) -> Type:
    if record.kind != "STRUCT":
        return UNKNOWN
    return struct(
        (name, _replacement(old, changes[name]) if name in changes else old)
        for name, old in record.fields
    )


def call_method(
    owner: Type, name: str, key: object, args: Sequence[Type], kwargs: Mapping[str, Type]
) -> Type:
    """`key` is the first argument's value, if that is known."""
    if owner.kind not in ("STRUCT", "MAP"):
        return _METHODS.get(owner.kind, {}).get(name, UNKNOWN)
    if name == "_replace":
        return _replace(owner, kwargs)
    if name == "pop" and len(args) == 1:
        return subscript(owner, key)
    if name in ("get", "pop"):
        return unite(subscript(owner, key), args[1] if len(args) > 1 else NOTHING.with_nulls())
    if owner.kind == "MAP" and name in ("keys", "values", "items"):
        parts = dict(zip(("keys", "values"), owner.items, strict=True))
        return holding("ARRAY", parts.get(name, holding("TUPLE", *owner.items)))
    return owner.with_nulls(False) if name in ("_asdict", "as_dict", "copy") else UNKNOWN


def _construct(cls: type, args: Sequence[Type], kwargs: Mapping[str, Type]) -> Type:
    if cls in (beam.window.TimestampedValue, WindowedValue):
        return args[0] if args else kwargs["value"]
    if cls in (beam.Row, dict):
        return merge(args[0] if args else struct([]), struct(kwargs.items()))
    if cls in (list, tuple, set, reversed):
        return holding("ARRAY", item_of(args[0]) if args else NOTHING)
    if cls is enumerate:
        return holding("ARRAY", holding("TUPLE", BIGINT, item_of(args[0])))
    if cls is zip:
        return holding("ARRAY", holding("TUPLE", *map(item_of, args)))
    given = dict(zip(field_names(cls) or (), args, strict=False)) | dict(kwargs)
    return fill(from_hint(cls), struct(given.items())) if field_names(cls) else from_hint(cls)


def call_function(function: Any, args: Sequence[Type], kwargs: Mapping[str, Type]) -> Type | None:
    """None for a function that is not known here."""
    for functions, result in _FUNCTIONS:
        if any(function is known for known in functions):
            return result
    if isinstance(function, type):
        return _construct(function, args, kwargs)
    if any(getattr(function, "__self__", None) is cls for cls in _HAVE_FACTORIES):
        return from_hint(function.__self__)
    if function is dataclasses.replace:
        return _replace(args[0], kwargs)
    if function is dataclasses.asdict or function is vars:
        return args[0].with_nulls(False)
    if function is sorted:
        return holding("ARRAY", item_of(args[0]))
    if function is min or function is max:
        return (unite_all(args) if len(args) > 1 else item_of(args[0])).with_nulls(False)
    if function is sum:
        return binary("+", item_of(args[0]), BIGINT)
    if function is round and len(args) + len(kwargs) == 1:
        return BIGINT
    return binary("+", args[0], BIGINT) if function is round or function is abs else None
