"""Mends what Beam knows of Python's rows, and how it prints them."""

import functools
import pickle
import sys
from typing import Any

import apache_beam as beam
import typing_extensions
from apache_beam.coders import coder_impl, coders
from apache_beam.internal.cloudpickle import cloudpickle
from apache_beam.typehints import decorators, native_type_compatibility, opcodes, row_type, schemas
from apache_beam.typehints.trivial_inference import Const

_DECLARED = "_tiebeam_typed_dict"


def typed_dict_of(hint: Any) -> Any:
    """The TypedDict that Beam made a `Dict[str, Any]` of, or None."""
    declared = getattr(hint, _DECLARED, None)
    return declared and declared.obj


def _remember_typed_dicts() -> None:
    convert = native_type_compatibility.convert_to_beam_type

    @functools.wraps(convert)
    def convert_and_remember(hint: Any) -> Any:
        converted = convert(hint)
        if typing_extensions.is_typeddict(hint):
            # Beam pickles hints with their DoFn, and leaves out what this wraps.
            setattr(converted, _DECLARED, schemas._Ephemeral(hint))
        return converted

    native_type_compatibility.convert_to_beam_type = convert_and_remember
    decorators.convert_to_beam_type = convert_and_remember


def _infer_nothing_of_unknown_methods() -> None:
    """Beam gives a call with keywords, of what is no constant, the type of the call before it. So
    `row._replace(n=len(s))` would be coded as an int.
    """
    # From Python 3.12, a method is an attribute whose instruction has its lowest bit set.
    is_attribute = sys.version_info >= (3, 12)
    name = "load_attr" if is_attribute else "load_method"
    load = getattr(opcodes, name)

    def load_as_constant(state: Any, argument: int) -> None:
        load(state, argument)
        if not isinstance(state.stack[-1], Const) and (argument & 1 or not is_attribute):
            state.stack[-1] = Const(NotImplemented)

    setattr(opcodes, name, load_as_constant)


def _keep_fields_that_the_first_row_lacks() -> None:
    """`Create` takes its columns from its first `beam.Row`, and drops any others."""
    infer = beam.Create.infer_output_type

    @functools.wraps(infer)
    def infer_output_type(create: Any, input_type: Any) -> Any:
        shapes = {frozenset(row.as_dict()) for row in create.values if isinstance(row, beam.Row)}
        if len(shapes) > 1:
            return beam.typehints.Any
        return infer(create, input_type)

    beam.Create.infer_output_type = infer_output_type


def _dump(value: Any) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (AttributeError, pickle.PicklingError):
        return bytes(cloudpickle.dumps(value))


def _pickle_rows_of_local_classes() -> None:
    """Beam pickles what `Create` is given, and a sample of each step's output to tell its size.
    Plain pickle cannot, if the class was defined in a function.
    """
    coders.PickleCoder._create_impl = lambda _: coder_impl.CallbackCoderImpl(_dump, pickle.loads)


def _row_text(row: Any) -> str:
    return f"Row({', '.join(f'{name}={value!r}' for name, value in row._asdict().items())})"


def _print_rows_plainly() -> None:
    """Beam knows its own classes by their names, so those must stay."""
    make_class = schemas.SchemaTranslation.named_tuple_from_schema

    @functools.wraps(make_class)
    def named_tuple_from_schema(translation: Any, schema: Any) -> Any:
        row_class = make_class(translation, schema)
        if row_type._user_type_is_generated(row_class):
            row_class.__repr__ = _row_text
        return row_class

    schemas.SchemaTranslation.named_tuple_from_schema = named_tuple_from_schema


def apply() -> None:
    _remember_typed_dicts()
    _infer_nothing_of_unknown_methods()
    _keep_fields_that_the_first_row_lacks()
    _pickle_rows_of_local_classes()
    _print_rows_plainly()
