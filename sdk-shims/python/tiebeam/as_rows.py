"""Turns dicts, tuples and objects into rows of a schema."""

import keyword
from collections.abc import Mapping
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.typehints.schemas import named_tuple_from_schema

from tiebeam.errors import TiebeamError
from tiebeam.patches.labels import SelfLabelled
from tiebeam.rows.frames import from_arrow_field
from tiebeam.rows.hints import from_hint
from tiebeam.rows.parse import parse_schema
from tiebeam.rows.row_fn import ConvertFn, bad_row_type
from tiebeam.rows.schema import Type, schema_text, to_beam


def _check_names(of: Type) -> None:
    for name, item in of.fields:
        is_plain = name.isidentifier() and not keyword.iskeyword(name) and name[0] != "_"
        if of.kind == "STRUCT" and not is_plain:
            raise TiebeamError(
                f"Beam's Python SDK cannot hold a field named '{name}': a name must be an "
                "identifier that starts with a letter and is no keyword"
            )
        _check_names(item)


def read_schema(schema: str | type | pa.Schema | Type, owner: str) -> Type:
    """The row type that a `schema` argument of the transform `owner` stands for."""
    try:
        if isinstance(schema, str):
            row = parse_schema(schema)
        elif isinstance(schema, pa.Schema):
            row = from_arrow_field(pa.field("", pa.struct(schema)))
        else:
            row = schema if isinstance(schema, Type) else from_hint(schema)
        if row.kind != "STRUCT":
            raise TiebeamError(
                'the schema must be text such as "id BIGINT, name STRING", or a NamedTuple, '
                f"dataclass, TypedDict or pyarrow.Schema, not {schema!r}"
            )
        if not row.is_complete:
            raise TiebeamError(f"the schema lacks each type shown as TYPE: {schema_text(row, '')}")
        _check_names(row)
    except TiebeamError as error:
        raise TiebeamError(f"{owner}: {error}") from None
    return row.with_nulls(False)


def read_error_output(error_handling: Mapping[str, str] | None, owner: str) -> str | None:
    if error_handling is None:
        return None
    is_valid = isinstance(error_handling, Mapping) and set(error_handling) == {"output"}
    tag = error_handling["output"] if is_valid else None
    if not isinstance(tag, str) or tag in ("", "output"):
        raise TiebeamError(
            f'{owner}: error_handling must name a second output, as {{"output": "bad"}} does'
        )
    return tag


def _row_class(row: Type) -> Any:
    return named_tuple_from_schema(to_beam(row))


class AsRows(SelfLabelled):
    """Makes a row of each dict, tuple or object, and checks every value against its field's type.

    Args:
        schema: Such as "id BIGINT NOT NULL, name STRING". Or a NamedTuple, dataclass, TypedDict or
            `pyarrow.Schema`.
        error_handling: With `{"output": "bad"}` the result is a dict, whose `bad` has the elements
            that do not fit. Without it, one fails the job.
    """

    _advice: str | None = None

    def __init__(
        self,
        schema: str | type | pa.Schema | Type,
        *,
        error_handling: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__()
        self._row = read_schema(schema, "AsRows")
        self._error_output = read_error_output(error_handling, "AsRows")

    def expand(self, elements: Any) -> Any:
        tag = self._error_output
        step = beam.ParDo(ConvertFn(self._row, tag, self._advice))
        outputs = elements | "Convert" >> (step.with_outputs(tag) if tag else step)
        rows = outputs[None] if tag else outputs
        rows.element_type = _row_class(self._row)
        if not tag:
            return rows
        outputs[tag].element_type = _row_class(bad_row_type(Type("STRING")))
        return {"output": rows, tag: outputs[tag]}


class InferredRows(AsRows):
    """What the package puts before its transforms, where it has worked out the type itself."""

    def __init__(self, row: Type) -> None:
        super().__init__(row)
        self._advice = (
            ". The rows' type was inferred. To give another, adapt this and put it before the "
            f'transform: | tiebeam.AsRows("{schema_text(row, "")}")'
        )
