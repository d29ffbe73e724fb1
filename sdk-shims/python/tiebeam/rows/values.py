"""Checks Python's values against a type, and gives them in the form that Beam's row coder takes."""

import dataclasses
import datetime
import decimal
import enum
import math
import numbers
import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

import apache_beam as beam
import numpy as np
from apache_beam.typehints.schemas import named_tuple_from_schema
from apache_beam.utils.timestamp import Timestamp

from tiebeam.rows.schema import INTEGER_BITS, MAX_DECIMAL_DIGITS, Type, to_beam, type_text

Converter = Callable[[Any], Any]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
_MICROSECOND = datetime.timedelta(microseconds=1)
_FLOAT_OVERFLOW = 2.0**128 - 2.0**103
_SCALARS = (str, bytes, numbers.Number, datetime.date, Timestamp)


class MisfitError(ValueError):
    """Says which field, and why. Each enclosing field adds its name to `path`."""

    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"field '{'.'.join(self.path)}': {self.args[0]}" if self.path else str(self.args[0])


def _misfit(value: Any, of: Type, why: str = "") -> MisfitError:
    shown = f"{reprlib.repr(value)} ({type(value).__name__})"
    return MisfitError(f"{shown} does not fit {type_text(of, '')}{why}")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | decimal.Decimal) and not isinstance(value, bool)


def _boolean(value: Any, of: Type) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _misfit(value, of)
    return bool(value)


def _integer(value: Any, of: Type) -> int:
    bound = 1 << INTEGER_BITS[of.kind] - 1
    is_number = type(value) is int or (_is_number(value) and value == value)
    if not (is_number and -bound <= value < bound and value == int(value)):
        raise _misfit(value, of)
    return int(value)


def _real(value: Any, of: Type) -> float:
    if not isinstance(value, float | np.floating):
        if not (_is_number(value) and abs(float(value)) < math.inf):
            raise _misfit(value, of)
        if isinstance(value, numbers.Integral):
            nearest = float(value) if of.kind == "DOUBLE" else np.float32(value)
            if int(nearest) != int(value):
                raise _misfit(value, of, " exactly")
    if of.kind == "FLOAT" and _FLOAT_OVERFLOW <= abs(float(value)) < math.inf:
        raise _misfit(value, of)
    return float(value)


def _decimal(value: Any, of: Type) -> decimal.Decimal:
    if not _is_number(value):
        raise _misfit(value, of)
    exact = value if isinstance(value, decimal.Decimal) else decimal.Decimal(str(value))
    if not exact.is_finite():
        raise _misfit(value, of)
    own_scale = min(max(-int(exact.as_tuple().exponent), 0), MAX_DECIMAL_DIGITS)
    precision, scale = of.digits or (MAX_DECIMAL_DIGITS, own_scale)
    context = decimal.Context(prec=precision, traps=[])
    fitted = exact.quantize(decimal.Decimal(f"1e-{scale}"), context=context)
    if fitted != exact:
        raise _misfit(value, of, " exactly")
    return fitted


def _string(value: Any, of: Type) -> str:
    if not isinstance(value, str):
        raise _misfit(value, of)
    # The second half makes a plain str of a subclass, which Beam's coder needs.
    return value if type(value) is str and value.isascii() else value.encode().decode()


def _bytes(value: Any, of: Type) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise _misfit(value, of)
    return bytes(value)


def _date(value: Any, of: Type) -> datetime.date:
    if not isinstance(value, datetime.date) or isinstance(value, datetime.datetime):
        raise _misfit(value, of)
    return value


def _timestamp(value: Any, of: Type) -> Any:
    if isinstance(value, Timestamp):
        if Timestamp(micros=value.micros) != value:
            raise _misfit(value, of, ", which has no nanoseconds")
        return value
    if not isinstance(value, datetime.datetime):
        raise _misfit(value, of)
    if getattr(value, "nanosecond", 0):  # Of pandas.
        raise _misfit(value, of, ", which has no nanoseconds")
    zoned = value.replace(tzinfo=datetime.timezone.utc) if value.utcoffset() is None else value
    return Timestamp(micros=(zoned - _EPOCH) // _MICROSECOND)


_SCALAR_CHECKS: dict[str, Callable[[Any, Type], Any]] = {
    **dict.fromkeys(INTEGER_BITS, _integer),
    "BOOLEAN": _boolean,
    "FLOAT": _real,
    "DOUBLE": _real,
    "DECIMAL": _decimal,
    "STRING": _string,
    "BYTES": _bytes,
    "DATE": _date,
    "TIMESTAMP": _timestamp,
}


def _array_converter(of: Type, allows_extra: bool) -> Converter:
    convert_item = converter(of.items[0], allows_extra)

    def convert(value: Any) -> list[Any]:
        if not isinstance(value, Collection) or isinstance(value, str | bytes | Mapping):
            raise _misfit(value, of)
        return [convert_item(item) for item in value]

    return convert


def _map_converter(of: Type, allows_extra: bool) -> Converter:
    convert_key, convert_item = (converter(item, allows_extra) for item in of.items)

    def convert(value: Any) -> dict[Any, Any]:
        if not isinstance(value, Mapping):
            raise _misfit(value, of)
        entries = {convert_key(key): convert_item(item) for key, item in value.items()}
        if len(entries) < len(value):
            raise _misfit(value, of, ", as two of its keys become the same")
        return entries

    return convert


def _check_keys(record: Mapping[Any, Any], names: tuple[str, ...], allows_extra: bool) -> None:
    """A key that seems meant for a missing field would otherwise be lost, and leave a null."""
    extra = [str(key) for key in record if key not in names]
    missing = [name for name in names if name not in record]
    if extra and not allows_extra:
        raise MisfitError(f"it has a field '{extra[0]}' besides ({', '.join(names)})")
    if extra and len(missing) == len(names):
        raise MisfitError(f"it has none of the fields ({', '.join(names)}), only {extra[:10]}")
    for key in extra:
        for name in missing:
            if _is_slip(key.lower(), name.lower()):
                raise MisfitError(f"it lacks the field '{name}', but has '{key}'")


def _is_slip(one: str, other: str) -> bool:
    """Whether they are the same but for two swapped letters, or one that is left out."""
    shorter, longer = sorted((one, other), key=len)
    if one == other or len(shorter) < 3 or len(longer) - len(shorter) > 1:
        return one == other
    if len(shorter) < len(longer):
        return any(longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer)))
    swaps = (one[:i] + one[i + 1] + one[i] + one[i + 2 :] for i in range(len(one) - 1))
    return other in swaps


def _field_values(value: Any, names: tuple[str, ...], allows_extra: bool) -> Collection[Any]:
    if isinstance(value, tuple | list) and getattr(value, "_fields", names) == names:
        if len(value) != len(names):
            raise MisfitError(f"{reprlib.repr(value)} has {len(value)} values, not {len(names)}")
        return value
    if isinstance(value, tuple | beam.Row):
        value = value._asdict()  # type: ignore[union-attr]
    if isinstance(value, Mapping):
        found = sum(name in value for name in names)
        if found < len(value) and (found < len(names) or not allows_extra):
            _check_keys(value, names, allows_extra)
        return [value.get(name) for name in names]
    if isinstance(value, _SCALARS):
        return _field_values((value,), names, allows_extra)
    if not allows_extra and dataclasses.is_dataclass(value):
        # The inferred type may be that of a subclass, which has more fields.
        record = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return _field_values(record, names, allows_extra)
    try:
        return [getattr(value, name) for name in names]
    except AttributeError as error:
        raise MisfitError(str(error)) from None


def _struct_converter(of: Type, allows_extra: bool) -> Converter:
    names, row_class = of.names, named_tuple_from_schema(to_beam(of))
    converters = [converter(item, allows_extra) for item in of.items]

    def convert(value: Any) -> Any:
        values, fields = _field_values(value, names, allows_extra), []
        try:
            for convert_field, field in zip(converters, values, strict=True):
                fields.append(convert_field(field))
        except MisfitError as error:
            error.path = (names[len(fields)], *error.path)
            raise
        return row_class._make(fields)

    return convert


def converter(of: Type, allows_extra: bool) -> Converter:
    """The function raises `MisfitError`. With `allows_extra`, it leaves out unknown fields."""
    nested = {"ARRAY": _array_converter, "MAP": _map_converter, "STRUCT": _struct_converter}
    convert_nested = nested[of.kind](of, allows_extra) if of.kind in nested else None
    check = _SCALAR_CHECKS.get(of.kind)

    def convert(value: Any) -> Any:
        if value is None:
            if of.nullable:
                return None
            raise MisfitError("it is None or missing, but its type is NOT NULL")
        try:
            return check(value, of) if check else convert_nested(value)  # type: ignore[misc]
        except MisfitError:
            if isinstance(value, enum.Enum):
                return convert(value.value)
            raise
        except (ArithmeticError, TypeError, ValueError):
            raise _misfit(value, of) from None

    return convert
