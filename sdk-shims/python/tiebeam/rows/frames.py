"""The Arrow data that the function of `MapBatches` is given, and that it returns."""

import contextlib
import datetime
import sys
from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tiebeam.rows.schema import INTEGER_BITS, UNKNOWN, Type, holding, struct, type_text

_NARROW_DECIMALS = ((18, 2), (18, 6), (38, 18))
_ARROW_NAMES = {
    **{kind: f"int{bits}" for kind, bits in INTEGER_BITS.items()},
    "BOOLEAN": "bool",
    "FLOAT": "float32",
    "DOUBLE": "float64",
    "STRING": "string",
    "BYTES": "binary",
    "DATE": "date32",
}


def arrow_type(of: Type) -> Any:
    items = [arrow_type(item) for item in of.items]
    if of.kind == "STRUCT":
        return pa.struct(zip(of.names, items, strict=True))
    if of.kind in ("ARRAY", "MAP"):
        return pa.list_(*items) if of.kind == "ARRAY" else pa.map_(*items)
    if of.kind == "DECIMAL":
        return pa.decimal128(*of.digits) if of.digits else pa.decimal256(76, 38)
    return (
        pa.timestamp("us", "UTC")
        if of.kind == "TIMESTAMP"
        else pa.type_for_alias(_ARROW_NAMES[of.kind])
    )


def from_arrow_field(field: Any) -> Type:
    of, types = field.type, pa.types
    if types.is_struct(of):
        found = struct((child.name, from_arrow_field(child)) for child in of)
    elif types.is_map(of):
        found = holding("MAP", from_arrow_field(of.key_field), from_arrow_field(of.item_field))
    elif hasattr(of, "value_field"):
        found = holding("ARRAY", from_arrow_field(of.value_field))
    elif types.is_decimal(of):
        found = Type("DECIMAL", digits=(of.precision, of.scale) if of.precision <= 38 else ())
    elif types.is_timestamp(of):
        found = Type("TIMESTAMP")
    else:
        name = str(of).removeprefix("large_").removesuffix("_view")
        kinds = (kind for kind in _ARROW_NAMES if str(arrow_type(Type(kind))) == name)
        found = next(map(Type, kinds), UNKNOWN)
    return found.with_nulls(field.nullable)


def narrow_decimals(batch: Any) -> Any:
    """A DECIMAL with no precision comes as a decimal256(76, 38). That leaves Arrow no digits to
    compute with, and Polars has no such type.
    """
    for place, field in enumerate(batch.schema):
        for digits in _NARROW_DECIMALS if pa.types.is_decimal256(field.type) else ():
            with contextlib.suppress(pa.ArrowInvalid):
                column = batch.column(place).cast(pa.decimal128(*digits))
                columns = [*batch.columns[:place], column, *batch.columns[place + 1 :]]
                schema = batch.schema.set(place, field.with_type(column.type))
                batch = pa.RecordBatch.from_arrays(columns, schema=schema)
                break
    return batch


def _holds_map(of: Type) -> bool:
    return of.kind == "MAP" or any(map(_holds_map, of.items))


def _holds_required_real(of: Type) -> bool:
    is_one = of.kind in ("FLOAT", "DOUBLE") and not of.nullable
    return is_one or any(map(_holds_required_real, of.items))


def _with_pairs(value: Any, of: Type) -> Any:
    """Arrow infers no maps, and if told their type it cuts values to fit. So each map becomes a
    list of pairs.
    """
    if not _holds_map(of) or not isinstance(value, Collection) or isinstance(value, str | bytes):
        return value
    if of.kind == "MAP":
        entries = value.items() if isinstance(value, Mapping) else map(_entry, value)
        return [{"key": key, "value": _with_pairs(item, of.items[1])} for key, item in entries]
    if isinstance(value, Mapping):
        wanted = dict(of.fields)
        return {name: _with_pairs(item, wanted.get(name, UNKNOWN)) for name, item in value.items()}
    return [_with_pairs(item, of.items[0]) for item in value] if of.kind == "ARRAY" else value


def _entry(pair: Any) -> Any:
    return pair.values() if isinstance(pair, Mapping) else pair


def _outline(of: Type) -> Any:
    """A value that shows Arrow where the pairs are, in case every map is empty."""
    if of.kind == "STRUCT":
        return {name: _outline(item) for name, item in of.fields}
    if of.kind == "MAP":
        return [{"key": None, "value": _outline(of.items[1])}]
    return [_outline(of.items[0])] if of.kind == "ARRAY" else None


def _infer_array(series: Any, wanted: Type) -> Any:
    """Arrow infers the type, and `from_arrow` then converts exactly or not at all."""
    # In pandas NaN stands for null, where a null is possible.
    nan_is_null = not _holds_required_real(wanted)
    if series.dtype != object:
        return pa.array(series, from_pandas=nan_is_null)
    if wanted.fields:
        series = series.where(series.notna(), None)
    if _holds_map(wanted):
        values = [_with_pairs(value, wanted) for value in series]
        return pa.array([*values, _outline(wanted)], from_pandas=nan_is_null)[:-1]
    array = pa.array(series, from_pandas=nan_is_null)
    # Such a column has no type of its own, so this is a bad value and not a wrong column.
    if pa.types.is_string(array.type) and wanted.kind not in ("STRING", "UNKNOWN"):
        raise ValueError(f"it holds text where the schema has {type_text(wanted)}")
    # After one date, Arrow drops the time of day from all that follow.
    kinds = set(map(type, series.dropna())) if pa.types.is_date(array.type) else ()
    if any(issubclass(kind, datetime.datetime) for kind in kinds):
        raise ValueError("it mixes dates with datetimes")
    return array


def _from_series(name: str, series: Any, wanted: Type) -> Any:
    try:
        return _infer_array(series, wanted)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"column '{name}' cannot be made an Arrow array: {error}") from None


def _from_pandas(frame: Any, row: Type) -> Any:
    wanted = dict(row.fields)
    # Grouping leaves its keys in the index.
    keys = [name for name in frame.index.names if name in wanted and name not in frame.columns]
    columns = [(str(name), series) for name, series in frame.reset_index(keys).items()]
    arrays = [_from_series(name, series, wanted.get(name, UNKNOWN)) for name, series in columns]
    return pa.table(arrays, names=[name for name, _ in columns])


def to_table(result: Any, row: Type) -> Any:
    """Raises TypeError if it is no kind of table, and ValueError for what one holds."""
    if isinstance(result, pa.RecordBatch):
        return pa.Table.from_batches([result])
    if isinstance(result, pa.Table):
        return result
    if result is None:
        return pa.table({})
    if (pandas := sys.modules.get("pandas")) and isinstance(result, pandas.DataFrame):
        return _from_pandas(result, row)
    is_column = isinstance(result, pa.ChunkedArray) or type(result).__name__ == "Series"
    if hasattr(result, "__arrow_c_stream__") and not is_column:
        return pa.table(result)
    raise TypeError(
        f"MapBatches: the function returned a {type(result).__name__}; it must return a pyarrow "
        "RecordBatch or Table, a pandas or Polars DataFrame, or None"
    )


def _is_number(of: Any) -> bool:
    return bool(pa.types.is_integer(of) or pa.types.is_floating(of) or pa.types.is_decimal(of))


def _fits(values: Any, wanted: Type, truncates: bool) -> bool:
    target = arrow_type(wanted)
    if pa.types.is_timestamp(values.type) and wanted.kind == "TIMESTAMP":
        target = pa.timestamp("us", values.type.tz)
        if truncates and values.type.unit == "ns":
            return True
    elif not (_is_number(values.type) and _is_number(target)):
        return True
    if pa.types.is_decimal(target) and pa.types.is_integer(values.type):
        values = values.cast(pa.decimal128(20))  # Arrow would judge by the type, not the values.
    try:
        cast = values.cast(target)
    except pa.ArrowInvalid:
        return False
    if not pa.types.is_floating(values.type) or wanted.kind == "DOUBLE":
        return True
    if wanted.kind == "FLOAT":
        return bool(pc.is_inf(cast).equals(pc.is_inf(values)))
    # Arrow rounds to a decimal. It reads one's digits more exactly than it converts one.
    return bool(cast.cast(pa.string()).cast(values.type).equals(values))


def _check_column(name: str, values: Any, wanted: Type, truncates: bool) -> None:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.null_count and not wanted.nullable:
        raise ValueError(f"column '{name}' holds a null, but is declared NOT NULL")
    if not pa.types.is_nested(values.type):
        if not _fits(values, wanted, truncates):
            raise ValueError(
                f"column '{name}' holds a value that does not fit {type_text(wanted)} exactly"
            )
    elif pa.types.is_struct(values.type):
        for field, child in zip(values.type, values.flatten(), strict=True):
            if item := dict(wanted.fields).get(field.name):
                present = child.filter(values.is_valid()) if values.null_count else child
                _check_column(f"{name}.{field.name}", present, item, truncates)
    elif wanted.kind in ("ARRAY", "MAP") and hasattr(values, "flatten"):
        if pa.types.is_map(values.type):
            values = values.cast(pa.list_(values.type.field(0)))
        items = values.flatten()
        is_entries = wanted.kind == "MAP" and pa.types.is_struct(items.type)
        for child, item in zip(
            items.flatten() if is_entries else [items], wanted.items, strict=False
        ):
            _check_column(name, child, item, truncates)


def check_values(table: Any, row: Type, truncates: bool) -> None:
    """Raises ValueError for a value that `from_arrow` would refuse, so that it can be traced to the
    row that it came from. Wrong columns are left for `from_arrow` to name.
    """
    wanted = dict(row.fields)
    for name, column in zip(table.column_names, table.columns, strict=True):
        for chunk in column.chunks if name in wanted else ():
            _check_column(name, chunk, wanted[name], truncates)
