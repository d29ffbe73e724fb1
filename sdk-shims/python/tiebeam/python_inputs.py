"""Makes rows of the inputs that Beam would pickle, wherever their type can be worked out."""

import contextlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam import coders

from tiebeam.as_rows import InferredRows
from tiebeam.errors import TiebeamError
from tiebeam.producers import maker, producers
from tiebeam.rows.hints import fill, from_hint, from_value, unite_all
from tiebeam.rows.inference import Known, return_type
from tiebeam.rows.operations import item_of
from tiebeam.rows.schema import UNKNOWN, Type, from_beam, holding, schema_text, struct

_PLAIN_CODERS = (
    coders.BytesCoder,
    coders.StrUtf8Coder,
    coders.VarIntCoder,
    coders.FloatCoder,
    coders.BooleanCoder,
    coders.TupleCoder,
    coders.IterableCoder,
    coders.NullableCoder,
)
_KEEP_ELEMENTS = (beam.WindowInto, beam.Reshuffle, beam.Flatten)
_NEEDS_ROWS = re.compile("must (hold|be) rows|private to the calling SDK")
_TEXTS = {"STRING": str, "BYTES": bytes}


class _UnevenFlattenError(TiebeamError):
    pass


def _coder(pcollection: Any) -> Any:
    return coders.registry.get_coder(pcollection.element_type)


def _is_portable(pcollection: Any) -> bool:
    coder = _coder(pcollection)
    if isinstance(coder, coders.RowCoder):
        return from_beam(coder.schema).is_complete
    if isinstance(coder, coders.NullableCoder):
        return from_hint(pcollection.element_type).kind != "STRUCT"
    return isinstance(coder, _PLAIN_CODERS)


def _from_flatten(step: Any) -> Type:
    found = [element_type(source) for source in step.inputs]
    rows = [row for row in found if row.kind == "STRUCT" and row.is_complete]
    # Nulls, and the digits of decimals, may differ.
    shapes = {re.sub(r"\([\d,]+\)", "", text): text for text in (schema_text(r, "") for r in rows)}
    if len(shapes) > 1:
        one, other, *_ = shapes.values()
        raise _UnevenFlattenError(
            f"'{step.full_label}' mixes rows of ({one}) with rows of ({other}). beam.Flatten needs "
            "the same columns, of the same types and in the same order. Use tiebeam.Union() in its "
            "place, which matches columns by name and widens their types"
        )
    return unite_all(found)


def _from_par_do(step: Any, tag: str | None) -> Type:
    transform, element = step.transform, element_type(step.inputs[0])
    args, kwargs = transform.raw_side_inputs
    if isinstance(transform.fn, beam.transforms.core._ExceptionHandlingWrapperDoFn):
        transform = beam.ParDo(transform.fn._fn)
    made_by = maker(transform)
    function = transform.fn.process
    if made_by in ("Map", "MapTuple", "FlatMapTuple"):
        function = inspect.getclosurevars(function).nonlocals["fn"]
    elif isinstance(transform.fn, beam.transforms.core.CallableWrapperDoFn):
        function = transform.fn._fn
    first = element.items if made_by.endswith("Tuple") else [element]
    if made_by.endswith("Tuple") and element.kind not in ("TUPLE", "STRUCT"):
        first, args = [], []
    given = {name: Known(value) for name, value in kwargs.items()}
    result = return_type(function, [*first, *map(Known, args)], given, tag)
    return result if made_by in ("Map", "MapTuple") else item_of(result)


def _from_grouping(step: Any) -> Type:
    key, value = element_type(step.inputs[0]).items
    group = holding("ARRAY", value)
    if isinstance(step.transform, beam.CombinePerKey):
        group = return_type(getattr(step.transform.fn, "_fn", None), [group], {})
    return holding("TUPLE", key, group)


def _steps(pcollection: Any) -> list[Any]:
    return producers(pcollection) or [pcollection.producer]


def _keeping_step(pcollection: Any) -> Any:
    """The step that gives it its inputs' elements unchanged, or None."""
    for step in _steps(pcollection):
        if isinstance(step.transform, _KEEP_ELEMENTS) or maker(step.transform) == "Filter":
            return step
    return None


def _from_producer(pcollection: Any) -> Type:
    if step := _keeping_step(pcollection):
        return _from_flatten(step)
    for step in _steps(pcollection):
        transform = step.transform
        if isinstance(transform, beam.Create):
            return unite_all(map(from_value, transform.values))
        if isinstance(transform, beam.Select) and not transform._exception_handling_args:
            row = element_type(step.inputs[0])
            return struct((name, return_type(fn, [row], {})) for name, fn in transform._fields)
        if isinstance(transform, beam.GroupByKey | beam.CombinePerKey):
            return _from_grouping(step)
        if isinstance(transform, beam.ParDo):
            return _from_par_do(step, pcollection.tag)
    return UNKNOWN


def _hinted_row(pcollection: Any) -> Type | None:
    """Only the transform's own hint still tells a TypedDict from any other dict."""
    for step in _steps(pcollection):
        if isinstance(step.transform, beam.WindowInto):  # It makes a hint of its input's type.
            continue
        main, tagged = step.transform.get_type_hints().output_types or ((), {})
        for hint in [tagged.get(pcollection.tag)] if pcollection.tag else main:
            if (found := from_hint(hint)).kind == "STRUCT":
                return found
    return None


def _work_out(pcollection: Any) -> Type:
    coder, hint, hinted = _coder(pcollection), pcollection.element_type, _hinted_row(pcollection)
    is_portable = _is_portable(pcollection)
    is_exact = is_portable and isinstance(coder, coders.RowCoder)
    declared = from_beam(coder.schema) if is_exact else hinted or from_hint(hint)
    # Beam makes one type of the rows of a Flatten, however they differ.
    is_kept = not hinted and _keeping_step(pcollection) is not None
    if declared.is_complete and declared.kind != "MAP" and not is_kept:
        return declared
    try:
        found = _from_producer(pcollection)
    except _UnevenFlattenError:
        if is_portable and not is_exact:
            return declared
        raise
    except Exception:  # Users' values and functions can raise anything.
        return declared
    if is_exact or (declared.is_complete and isinstance(hint, type)):
        return declared
    if found.kind == "STRUCT" and declared.kind != "STRUCT":
        return found
    # What Beam infers from a function is less sure than what a class declares.
    is_class = hinted or (isinstance(hint, type) and not is_kept)
    return fill(declared, found) if is_class else fill(found, declared)


def element_type(pcollection: Any) -> Type:
    """As much as can be known of it, without running any step."""
    if not pcollection.producer:
        return from_hint(pcollection.element_type)
    if not hasattr(pcollection, "_tiebeam_type"):
        pcollection._tiebeam_type = _work_out(pcollection)
    found: Type = pcollection._tiebeam_type
    return found


def _advice(pcollection: Any) -> str:
    found = element_type(pcollection)
    if found.kind == "TUPLE":
        found = struct((f"field{place + 1}", item) for place, item in enumerate(found.items))
    elif found.kind != "STRUCT" and found.is_complete and not found.fields:
        found = struct([("value", found)])
    text = schema_text(found, "") if found.kind == "STRUCT" else "name TYPE, other_name TYPE"
    line = f'Put this before the transform:\n    | tiebeam.AsRows("{text}")'
    if found.kind == "STRUCT" and found.is_complete:
        return line
    return f"{line}\nwith a type such as BIGINT, DOUBLE, STRING or TIMESTAMP for each TYPE."


def _as_rows(pcollection: Any, owner: str, label: str) -> Any:
    if not isinstance(pcollection, beam.PCollection) or not pcollection.producer:
        return pcollection
    try:
        found = element_type(pcollection)
    except _UnevenFlattenError as error:
        raise TiebeamError(f"{owner}: {error}") from None
    if _is_portable(pcollection):
        return pcollection
    if found.kind in _TEXTS:
        # Pickle sends a lambda itself, where a named function would need this package.
        return pcollection | label >> beam.Map(lambda x: x).with_output_types(_TEXTS[found.kind])
    if found.kind == "STRUCT" and found.fields and found.is_complete:
        return pcollection | label >> InferredRows(found)
    source = _steps(pcollection)[0].full_label
    unknown = [f"'{name}'" for name, item in found.fields if name and not item.is_complete]
    what = (
        f"the type of {', '.join(unknown)} in the rows"
        if unknown
        else "the columns of the elements"
    )
    raise TiebeamError(f"{owner}: cannot tell {what} that '{source}' gives. {_advice(pcollection)}")


def as_rows(inputs: Any, owner: str) -> Any:
    """The inputs of the transform `owner`, in the same dict or sequence, as it can read them."""
    if isinstance(inputs, dict):
        return {tag: _as_rows(item, owner, f"AsRows({tag})") for tag, item in inputs.items()}
    if isinstance(inputs, list | tuple):
        return tuple(as_rows(dict(enumerate(inputs)), owner).values())
    return _as_rows(inputs, owner, "AsRows")


@contextlib.contextmanager
def advising_rows(inputs: Any) -> Iterator[None]:
    """Strings and pairs suit some transforms, so only the service knows when one needs rows."""
    try:
        yield
    except TiebeamError as error:
        given = inputs.values() if isinstance(inputs, dict) else inputs
        for item in given if isinstance(inputs, dict | list | tuple) else [inputs]:
            is_plain = isinstance(item, beam.PCollection) and not isinstance(
                _coder(item), coders.RowCoder
            )
            if is_plain and _NEEDS_ROWS.search(str(error)):
                cause = str(error).partition(". Give its elements")[0]
                raise TiebeamError(f"{cause}. {_advice(item)}") from None
        raise
