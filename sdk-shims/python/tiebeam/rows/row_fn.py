"""The DoFn of `AsRows`."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam

from tiebeam.rows.schema import Type, struct
from tiebeam.rows.values import MisfitError, converter


def bad_row_type(failed_row: Type) -> Type:
    """As the service's transforms give."""
    text = Type("STRING")
    return struct([("error_message", text), ("failed_row", failed_row), ("source", text)])


class ConvertFn(beam.DoFn):
    """With `advice`, the type was inferred. It is then an error to have any other field."""

    def __init__(self, row: Type, error_output: str | None, advice: str | None) -> None:
        self._row = row
        self._error_output = error_output
        self._advice = advice

    def setup(self) -> None:
        self._convert = converter(self._row, allows_extra=not self._advice)
        self._make_bad_row = converter(bad_row_type(Type("STRING")), allows_extra=False)
        self._bad_rows = beam.metrics.Metrics.counter("tiebeam", "bad_rows")

    def process(self, element):  # type: ignore[no-untyped-def]  # Beam would take them as hints.
        return self._process(element)

    def _process(self, element: Any) -> Iterator[Any]:
        try:
            row = self._convert(element)
        except MisfitError as error:
            if not self._error_output:
                raise ValueError(f"AsRows: {error}{self._advice or ''}") from None
            self._bad_rows.inc()
            texts = (str(error), repr(element), "AsRows")
            bad_row = [text.encode(errors="backslashreplace").decode() for text in texts]
            row = beam.pvalue.TaggedOutput(self._error_output, self._make_bad_row(bad_row))
        yield row
