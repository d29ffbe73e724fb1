"""A Python function over Arrow record batches, as a step between Tiebeam's transforms."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import apache_beam as beam
import pyarrow as pa

from tiebeam.as_rows import read_error_output, read_schema
from tiebeam.errors import TiebeamError
from tiebeam.patches.labels import SelfLabelled
from tiebeam.python_inputs import as_rows, element_type
from tiebeam.rows.batch_fn import CODEC, TIMESTAMPS, BatchFn, Settings
from tiebeam.rows.row_fn import bad_row_type
from tiebeam.rows.schema import Type, schema_text, struct
from tiebeam.service import Service
from tiebeam.transforms import FromArrow, ToArrow


def _element_parameters(fn: Any, args: Any, kwargs: Any) -> list[Any]:
    """Those such as `DoFn.WindowParam`, which would reach `fn` with nothing put in their place."""
    values = [*args, *kwargs.values()]
    with contextlib.suppress(TypeError, ValueError):  # Some built-in functions have no signature.
        values += [parameter.default for parameter in inspect.signature(fn).parameters.values()]
    return [value for value in values if isinstance(value, type(beam.DoFn.WindowParam))]


class MapBatches(SelfLabelled):
    """Calls `fn` with each `pyarrow.RecordBatch` of rows, and gives the rows that it returns.

    A batch's rows share a window and a pane, which its result keeps. They also share a timestamp,
    unless `row_for_row` or `timestamp_field` says how to tell each new row's.

    Args:
        fn: Returns a RecordBatch or Table, a pandas or Polars DataFrame, or None for no rows.
        args: More arguments for `fn`, which may be side inputs, as those of `beam.Map`.
        schema: The columns that `fn` returns, as `AsRows` takes them. By default, the input's.
        setup: Called once in each worker process. What it returns, unless that is None, is the
            second argument of every call of `fn`, on any of the worker's threads.
        batch_size: The most rows in one batch. By default 65,536.
        row_for_row: `fn` returns a row for each that it is given, in the same order.
        timestamp_field: Each batch gains a column of this name with its rows' timestamps, and `fn`
            returns that column besides those of `schema`.
        truncate_timestamps: Drops digits past the microsecond. Otherwise they are an error.
        error_handling: With `{"output": "bad"}` the result is a dict, whose `bad` has each row for
            which `fn` raises or gives a value that does not fit. To find those, `fn` is called
            again on halves of the batch.
        expansion_service: A `Service`, or the address of one.
        kwargs: As `args`, by name.
    """

    def __init__(
        self,
        fn: Callable[..., Any],
        /,
        *args: Any,
        schema: str | type | pa.Schema | None = None,
        setup: Callable[[], Any] | None = None,
        batch_size: int | None = None,
        row_for_row: bool = False,
        timestamp_field: str | None = None,
        truncate_timestamps: bool = False,
        error_handling: Mapping[str, str] | None = None,
        expansion_service: Service | str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        if not callable(fn) or not (setup is None or callable(setup)):
            raise TiebeamError(f"MapBatches: {setup if callable(fn) else fn!r} is not a function")
        if asked := _element_parameters(fn, args, kwargs):
            raise TiebeamError(
                f"MapBatches: the function cannot take {asked[0]}, which is for one element. "
                "For each row's timestamp, give timestamp_field"
            )
        if row_for_row and timestamp_field:
            raise TiebeamError("MapBatches: give row_for_row or timestamp_field, not both")
        self._fn, self._args, self._kwargs, self._setup = fn, args, kwargs, setup
        self._row = None if schema is None else read_schema(schema, "MapBatches")
        self._batch_size = batch_size
        self._row_for_row = row_for_row
        self._timestamp_field = timestamp_field
        self._truncate_timestamps = truncate_timestamps
        self._error_output = read_error_output(error_handling, "MapBatches")
        self._service = expansion_service

    def _step(self, row: Type) -> Any:
        times = [(self._timestamp_field, Type("TIMESTAMP"))] if self._timestamp_field else []
        settings = Settings(
            struct([*row.fields, *times]),
            self._setup,
            self._row_for_row,
            self._timestamp_field,
            self._truncate_timestamps,
            self._error_output,
        )
        return beam.ParDo(BatchFn(self._fn, settings), *self._args, **self._kwargs)

    def _decode(self, streams: Any, label: str, row: Type, times: str) -> Any:
        streams.element_type = bytes
        return streams | label >> FromArrow(
            schema_text(row),
            timestamp_field=times,
            truncate_timestamps=self._truncate_timestamps,
            expansion_service=self._service,
        )

    def expand(self, elements: Any) -> Any:
        rows = as_rows(elements, "MapBatches")
        times, tag = self._timestamp_field or TIMESTAMPS, self._error_output
        batches = rows | ToArrow(
            batch_size=self._batch_size,
            compression=CODEC,
            timestamp_field=times,
            expansion_service=self._service,
        )
        given = element_type(rows)
        row = self._row or given
        if not tag:
            return self._decode(batches | "Call" >> self._step(row), "FromArrow", row, times)
        streams = batches | "Call" >> self._step(row).with_outputs(tag)
        return {
            "output": self._decode(streams[None], "FromArrow", row, times),
            tag: self._decode(streams[tag], "BadRows", bad_row_type(given), TIMESTAMPS),
        }
