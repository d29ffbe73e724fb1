"""The DoFn of `MapBatches`, between `to_arrow` and `from_arrow`."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Final

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.utils.shared import Shared

from tiebeam.rows.frames import check_values, narrow_decimals, to_table
from tiebeam.rows.schema import Type

# No field of a Python row begins with an underscore.
TIMESTAMPS = "_timestamp"
# The runner copies and holds each byte several times, which costs more than this does.
CODEC: Final = "lz4"
_ELEMENT_BYTES = 8 << 20


@dataclasses.dataclass(frozen=True)
class Settings:
    """Those of `MapBatches`. `row` is what the function returns, with any `timestamp_field`."""

    row: Type
    setup: Callable[[], Any] | None
    row_for_row: bool
    timestamp_field: str | None
    truncate_timestamps: bool
    error_output: str | None


class _Loaded:
    """Beam shares objects by weak reference, which not all of them allow."""

    def __init__(self, value: Any) -> None:
        self.arguments = () if value is None else (value,)


def _times(batch: Any) -> Any:
    return batch.column(batch.num_columns - 1)


def _without_times(batch: Any) -> Any:
    return batch.select(range(batch.num_columns - 1))


def _split_by_time(batch: Any) -> Iterator[Any]:
    """Each part has one timestamp, and keeps the order of its rows."""
    times = _times(batch).view(pa.int64()).to_numpy()
    if times.min() == times.max():
        yield batch
        return
    order = np.argsort(times, kind="stable")
    batch = batch.take(order)
    starts = (np.flatnonzero(np.diff(times[order])) + 1).tolist()
    for start, end in itertools.pairwise([0, *starts, len(times)]):
        yield batch.slice(start, end - start)


def _streams(tables: list[Any], size_bytes: int) -> Iterator[bytes]:
    whole = pa.concat_tables(tables)
    options = pa.ipc.IpcWriteOptions(compression=CODEC)
    step = max(len(whole) * 2 * _ELEMENT_BYTES // max(size_bytes, 1), 1)
    for start in range(0, len(whole), step):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, whole.schema, options=options) as writer:
            writer.write_table(whole.slice(start, step).combine_chunks())
        yield sink.getvalue().to_pybytes()


def _encode(tables: Iterable[Any]) -> Iterator[bytes]:
    """IPC streams of a few megabytes each, whatever the number and size of the tables."""
    waiting: list[Any] = []
    size_bytes = 0
    for table in tables:
        if waiting and (size_bytes >= _ELEMENT_BYTES or table.schema != waiting[0].schema):
            yield from _streams(waiting, size_bytes)
            waiting, size_bytes = [], 0
        waiting.append(table)
        size_bytes += table.nbytes
    if waiting:
        yield from _streams(waiting, size_bytes)


class BatchFn(beam.DoFn):
    """Each batch that comes has its rows' timestamps as its last column, and so has each result."""

    def __init__(self, fn: Callable[..., Any], settings: Settings) -> None:
        self._fn = fn
        self._settings = settings
        self._shared = Shared()

    @property
    def may_set_timestamps(self) -> bool:
        return bool(self._settings.timestamp_field)

    def setup(self) -> None:
        load = self._settings.setup
        self._loaded = self._shared.acquire(lambda: _Loaded(load())) if load else _Loaded(None)
        self._bad_rows = beam.metrics.Metrics.counter("tiebeam", "bad_rows")

    def process(self, _element, *args, **kwargs):  # type: ignore[no-untyped-def]
        return self._process(_element.batch, (*self._loaded.arguments, *args), kwargs)

    def _process(self, stream: bytes, args: Any, kwargs: Any) -> Iterator[Any]:
        settings = self._settings
        batch = narrow_decimals(pa.ipc.open_stream(stream).read_next_batch())
        mixes_times = settings.row_for_row or settings.timestamp_field
        failures: list[Any] = []
        yield from _encode(
            table
            for part in ([batch] if mixes_times else _split_by_time(batch))
            for table in self._apply(part, lambda rows: self._fn(rows, *args, **kwargs), failures)
        )
        for encoded in _encode(failures):
            yield beam.pvalue.TaggedOutput(settings.error_output, encoded)

    def _apply(self, batch: Any, call: Callable[[Any], Any], failures: list[Any]) -> Iterator[Any]:
        """With an error output, a batch that fails is halved until each bad row is alone."""
        settings = self._settings
        rows = batch if settings.timestamp_field else _without_times(batch)
        has_returned = False
        try:
            result = call(rows)
            has_returned = True
            table = to_table(result, settings.row)
            if settings.error_output:
                check_values(table, settings.row, settings.truncate_timestamps)
        except Exception as error:
            is_mistake = has_returned and not isinstance(error, ValueError)
            if not settings.error_output or is_mistake or isinstance(error, MemoryError):
                raise
            message = f"{type(error).__name__}: {error}"
        else:
            if table := self._with_times(table, _times(batch)):
                yield table
            return
        if len(batch) == 1:
            failures.append(self._bad_row(batch, message))
            return
        yield from self._apply(batch.slice(0, len(batch) // 2), call, failures)
        yield from self._apply(batch.slice(len(batch) // 2), call, failures)

    def _with_times(self, table: Any, times: Any) -> Any:
        if self._settings.row_for_row and len(table) != len(times):
            raise ValueError(
                f"MapBatches: the function was given {len(times)} rows and returned {len(table)}, "
                "but row_for_row says that it returns one for each"
            )
        if self._settings.timestamp_field or not table:
            return table
        if len(table) != len(times):
            times = pa.repeat(times[0], len(table))
        return table.append_column(TIMESTAMPS, times)

    def _bad_row(self, batch: Any, message: str) -> Any:
        self._bad_rows.inc()
        columns = {
            "error_message": [message.encode(errors="backslashreplace").decode()],
            "failed_row": _without_times(batch).to_struct_array(),
            "source": ["MapBatches"],
            TIMESTAMPS: _times(batch),
        }
        return pa.table(columns)
