"""Spells Python values as `query`'s parameters: text under the key `name::TYPE`."""

import datetime
import numbers
import os
import uuid
from collections.abc import Mapping, Sequence
from decimal import Decimal

from apache_beam.utils.timestamp import Timestamp

from tiebeam.errors import TiebeamError

_MAX_DIGITS = 38
_INTEGER_BITS = {"INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset | range)


def _items(value: object) -> list[object]:
    assert isinstance(value, list | tuple | set | frozenset | range)
    # The same pipeline must expand alike each time, and a set's order does not last.
    return sorted(value, key=repr) if isinstance(value, set | frozenset) else list(value)


def _integer_type(values: Sequence[int]) -> str:
    """The narrowest, as for a literal: few functions take a BIGINT for days or digits."""
    for name, bits in _INTEGER_BITS.items():
        if all(-(2 ** (bits - 1)) <= value < 2 ** (bits - 1) for value in values):
            return name
    return "BIGNUM"


def _decimal_type(values: Sequence[Decimal]) -> str:
    if not all(value.is_finite() for value in values):
        raise ValueError("is not a finite Decimal")
    scale = max(0, *(-int(value.as_tuple().exponent) for value in values))
    whole = max(0, *(value.adjusted() + 1 for value in values))
    if whole + scale > _MAX_DIGITS:
        raise ValueError(f"needs {whole + scale} digits, and a DECIMAL has at most {_MAX_DIGITS}")
    return f"DECIMAL({max(whole + scale, 1)},{scale})"


def _scalar_type(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return "TIMESTAMP" if value.utcoffset() is None else "TIMESTAMPTZ"
    if isinstance(value, datetime.time):
        return "TIME" if value.utcoffset() is None else "TIMETZ"
    for kinds, name in (
        (bool, "BOOLEAN"),
        (numbers.Integral, "INTEGER"),
        (Decimal, "DECIMAL"),
        (numbers.Real, "DOUBLE"),
        ((str, os.PathLike), "VARCHAR"),
        ((bytes, bytearray), "BLOB"),
        (datetime.date, "DATE"),
        (Timestamp, "TIMESTAMPTZ"),
        (datetime.timedelta, "INTERVAL"),
        (uuid.UUID, "UUID"),
    ):
        if isinstance(value, kinds):
            return name
    raise ValueError(f"cannot be a value of type {type(value).__name__}")


def _common_type(given: Sequence[object]) -> str:
    values = [value for value in given if value is not None]
    if not values:
        return '"NULL"'
    kinds = {"list" if _is_list(value) else _scalar_type(value) for value in values}
    integers = [int(value) for value in values if isinstance(value, numbers.Integral)]
    if kinds == {"list"}:
        return _common_type([item for value in values for item in _items(value)]) + "[]"
    if kinds == {"INTEGER"}:
        return _integer_type(integers)
    if kinds <= {"INTEGER", "DECIMAL"}:
        decimals = [value for value in values if isinstance(value, Decimal)]
        return _decimal_type([*decimals, *map(Decimal, integers)])
    if kinds == {"INTEGER", "DOUBLE"} and all(abs(integer) <= 2**53 for integer in integers):
        return "DOUBLE"
    if len(kinds) > 1:
        raise ValueError(f"is a list that mixes {' and '.join(sorted(kinds))}")
    return kinds.pop()


def _item_text(value: object) -> str:
    if value is None:
        return "NULL"
    if _is_list(value):
        return _text(value)
    return "'" + _text(value).replace("\\", "\\\\").replace("'", "\\'") + "'"


def _text(value: object) -> str:
    if _is_list(value):
        return f"[{', '.join(map(_item_text, _items(value)))}]"
    kind = _scalar_type(value)
    if isinstance(value, str | os.PathLike):
        text = os.fsdecode(value)
        if "\0" in text:
            raise ValueError("holds a NUL character; give it as bytes")
        return text
    if isinstance(value, bytes | bytearray):
        return "".join(f"\\x{byte:02X}" for byte in value)
    if isinstance(value, Timestamp):
        return str(value.to_utc_datetime(has_tz=True))
    if isinstance(value, datetime.timedelta):
        return f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds"
    if isinstance(value, Decimal):
        return f"{value:f}"
    if kind == "INTEGER" and isinstance(value, numbers.Integral):
        return str(int(value))
    if kind == "DOUBLE" and isinstance(value, numbers.Real):
        return repr(float(value))
    return str(value)


def type_parameters(parameters: Mapping[object, object]) -> dict[str, str]:
    """A key that already has a type keeps it."""
    typed = {}
    for key, value in parameters.items():
        if not isinstance(key, str):
            raise TiebeamError(f"query: the name of a parameter must be a string, not {key!r}")
        name = key.partition("::")[0]
        try:
            if value is None:
                typed[f"{name}::NULL"] = ""
            else:
                typed[key if name != key else f"{name}::{_common_type([value])}"] = _text(value)
        except ValueError as error:
            raise TiebeamError(f"query: the parameter '{name}' {error}") from None
    return typed
