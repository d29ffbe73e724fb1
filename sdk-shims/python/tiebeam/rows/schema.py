"""Tiebeam's types, and their forms as text and in Beam's schemas."""

import dataclasses
import hashlib
import uuid
from collections.abc import Iterable
from typing import Any

from apache_beam.portability.api import schema_pb2

MAX_DECIMAL_DIGITS = 38
INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}
ATOMS = {
    "BOOLEAN": "BOOLEAN",
    "TINYINT": "BYTE",
    "SMALLINT": "INT16",
    "INT": "INT32",
    "BIGINT": "INT64",
    "FLOAT": "FLOAT",
    "DOUBLE": "DOUBLE",
    "STRING": "STRING",
    "BYTES": "BYTES",
}
KINDS = (*ATOMS, "DECIMAL", "DATE", "TIMESTAMP", "ARRAY", "MAP", "STRUCT")
_LOGICAL = "beam:logical_type:{}:v1"
_LOGICAL_KINDS = {
    _LOGICAL.format("date"): "DATE",
    _LOGICAL.format("micros_instant"): "TIMESTAMP",
    _LOGICAL.format("millis_instant"): "TIMESTAMP",
    _LOGICAL.format("decimal"): "DECIMAL",
}


@dataclasses.dataclass(frozen=True)
class Type:
    """While a type is being worked out, `kind` may also be UNKNOWN, NOTHING or TUPLE."""

    kind: str
    nullable: bool = False
    fields: tuple[tuple[str, "Type"], ...] = ()  # Only a STRUCT's have names.
    digits: tuple[int, ...] = ()  # A DECIMAL's precision and scale, if it has them.

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.fields)

    @property
    def items(self) -> tuple["Type", ...]:
        return tuple(item for _, item in self.fields)

    @property
    def is_complete(self) -> bool:
        return self.kind in KINDS and all(item.is_complete for item in self.items)

    def with_nulls(self, nullable: bool = True) -> "Type":
        return dataclasses.replace(self, nullable=nullable)


UNKNOWN = Type("UNKNOWN")
NOTHING = Type("NOTHING")  # Of the items of an empty list.
NULL = NOTHING.with_nulls()


def struct(fields: Iterable[tuple[str, Type]]) -> Type:
    return Type("STRUCT", fields=tuple(fields))


def holding(kind: str, *items: Type) -> Type:
    return Type(kind, fields=tuple(("", item) for item in items))


def type_text(of: Type, not_null: str = " NOT NULL") -> str:
    """Leaves out its own NOT NULL. What is not known is shown as TYPE."""
    if of.kind not in KINDS:
        return "TYPE"
    if of.digits:
        return "DECIMAL({},{})".format(*of.digits)
    if of.kind in ("ARRAY", "MAP", "STRUCT"):
        return f"{of.kind}<{schema_text(of, not_null)}>"
    return of.kind


def schema_text(of: Type, not_null: str = " NOT NULL") -> str:
    def field_text(name: str, item: Type) -> str:
        text = type_text(item, not_null) + ("" if item.nullable else not_null)
        if of.kind != "STRUCT":
            return text
        return f"{name} {text}" if name.isidentifier() else f"`{name.replace('`', '``')}` {text}"

    return ", ".join(field_text(*field) for field in of.fields)


def _from_logical(logical: Any) -> Type:
    if logical.urn in _LOGICAL_KINDS:
        return Type(_LOGICAL_KINDS[logical.urn])
    if logical.urn == _LOGICAL.format("fixed_decimal"):
        digits = tuple(value.atomic_value.int32 for value in logical.argument.row_value.values)
        is_valid = len(digits) == 2 and 0 <= digits[1] <= digits[0] <= MAX_DECIMAL_DIGITS
        return Type("DECIMAL", digits=digits if is_valid and digits[0] else ())
    if logical.urn == _LOGICAL.format("timestamp") and logical.argument.atomic_value.int32 <= 6:
        return Type("TIMESTAMP")
    return UNKNOWN if "pythonsdk_any" in logical.urn else _from_field(logical.representation)


def _from_field(field_type: Any) -> Type:
    which = field_type.WhichOneof("type_info")
    detail = getattr(field_type, which)
    if which == "atomic_type":
        atom = schema_pb2.AtomicType.Name(detail)
        found = Type(next((kind for kind in ATOMS if ATOMS[kind] == atom), "UNKNOWN"))
    elif which == "row_type":
        found = from_beam(detail.schema)
    elif which == "map_type":
        found = holding("MAP", _from_field(detail.key_type), _from_field(detail.value_type))
    elif which == "logical_type":
        found = _from_logical(detail)
    else:
        found = holding("ARRAY", _from_field(detail.element_type))
    return found.with_nulls(field_type.nullable)


def from_beam(schema: Any) -> Type:
    return struct((field.name, _from_field(field.type)) for field in schema.fields)


def _describe_logical(of: Type, logical: Any) -> None:
    if of.kind == "DATE":
        name, stored = "date", Type("BIGINT")
    elif of.kind == "TIMESTAMP":
        name = "micros_instant"
        stored = struct([("seconds", Type("BIGINT")), ("micros", Type("BIGINT"))])
    elif of.digits:
        name, stored = "fixed_decimal", Type("DECIMAL")
        digits = struct([("precision", Type("INT")), ("scale", Type("INT"))])
        logical.argument_type.CopyFrom(_to_field(digits))
        for count in of.digits:
            logical.argument.row_value.values.add().atomic_value.int32 = count
    else:
        name, stored = "decimal", Type("BYTES")
    logical.urn = _LOGICAL.format(name)
    logical.representation.CopyFrom(_to_field(stored))


def _to_field(of: Type) -> Any:
    out = schema_pb2.FieldType(nullable=of.nullable)
    if of.kind in ATOMS:
        out.atomic_type = schema_pb2.AtomicType.Value(ATOMS[of.kind])
    elif of.kind == "STRUCT":
        out.row_type.schema.CopyFrom(to_beam(of))
    elif of.kind == "ARRAY":
        out.array_type.element_type.CopyFrom(_to_field(of.items[0]))
    elif of.kind == "MAP":
        out.map_type.key_type.CopyFrom(_to_field(of.items[0]))
        out.map_type.value_type.CopyFrom(_to_field(of.items[1]))
    else:
        _describe_logical(of, out.logical_type)
    return out


def to_beam(row: Type) -> Any:
    """Beam caches classes and coders by a schema's id, so that follows from its fields."""
    digest = hashlib.sha256(schema_text(row).encode()).digest()
    return schema_pb2.Schema(
        id=str(uuid.UUID(bytes=digest[:16], version=4)),
        fields=[
            schema_pb2.Field(name=name, type=_to_field(item), id=place)
            for place, (name, item) in enumerate(row.fields)
        ],
    )
