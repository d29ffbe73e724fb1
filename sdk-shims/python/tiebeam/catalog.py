"""What a service says about its transforms, as plain data."""

import enum
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from apache_beam.portability.api import schema_pb2

from tiebeam.errors import TiebeamError

_IDENTIFIER = re.compile(r"beam:schematransform:(?P<plugin>[^:]+):(?P<name>[^:]+):v(?P<v>\d+)")


class Kind(enum.Enum):
    """An option's type. The value is its name in the documentation."""

    STRING = "string"
    BOOL = "boolean"
    INT = "integer"
    DOUBLE = "number"
    STRINGS = "list of strings"
    STRING_MAP = "map of strings"
    ERROR_HANDLING = "{output: TAG}"


@dataclass(frozen=True)
class Option:
    name: str
    kind: Kind
    doc: str = ""
    required: bool = False
    is_path: bool = False
    is_secret: bool = False
    default: str | None = None
    """As it would be typed on the command line."""
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    """One version of one transform."""

    plugin: str
    name: str
    version: int
    doc: str
    options: tuple[Option, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    optional_inputs: tuple[str, ...] = ()
    """Those of `inputs` that may be left out."""

    @property
    def identifier(self) -> str:
        return f"beam:schematransform:{self.plugin}:{self.name}:v{self.version}"

    @property
    def title(self) -> str:
        """ReadCsv, then ReadCsvV2: a wrapper's name never comes to mean another version."""
        return camel_case(self.name) + (f"V{self.version}" if self.version > 1 else "")

    @property
    def caller_names_inputs(self) -> bool:
        return self.inputs == ("*",)

    @property
    def named_input_count(self) -> str:
        """How many inputs the caller may name, in words."""
        return "any number" if self.optional_inputs else "one or more"

    @property
    def is_query(self) -> bool:
        return (self.plugin, self.name) == ("tiebeam", "query")

    def takes_values(self, option: Option) -> bool:
        """Whether Python gives the option's values their types."""
        return self.is_query and option.name == "parameters"

    def without_positions(self) -> "Entry":
        """A writer as most callers see it, with one input."""
        if self.optional_inputs != ("positions",):
            return self
        return replace(self, inputs=self.inputs[:-1], optional_inputs=())

    def answers_to(self, name: str) -> bool:
        """Whether `name` is this entry's identifier, or its [PLUGIN:]NAME[:vN]."""
        stems = (self.name, f"{self.plugin}:{self.name}")
        return name in (self.identifier, *stems, *(f"{stem}:v{self.version}" for stem in stems))


def camel_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def find_entry(entries: Iterable[Entry], name: str) -> Entry | None:
    """The latest version among those that `name` allows."""
    matches = [entry for entry in entries if entry.answers_to(name)]
    plugins = sorted({entry.plugin for entry in matches})
    if len(plugins) > 1:
        choices = " or ".join(f"{plugin}:{name}" for plugin in plugins)
        raise TiebeamError(f"several plugins have a transform '{name}': write {choices}")
    return max(matches, key=lambda entry: entry.version, default=None)


_ATOMIC_KINDS = {
    schema_pb2.STRING: Kind.STRING,
    schema_pb2.BOOLEAN: Kind.BOOL,
    schema_pb2.INT64: Kind.INT,
    schema_pb2.DOUBLE: Kind.DOUBLE,
}
_COMPOUND_KINDS = {
    "array_type": Kind.STRINGS,
    "map_type": Kind.STRING_MAP,
    "row_type": Kind.ERROR_HANDLING,
}


def _field_value(value: Any) -> Any:
    if value.HasField("array_value"):
        return tuple(map(_field_value, value.array_value.element))
    return getattr(value.atomic_value, value.atomic_value.WhichOneof("value"))


def _notes(schema_or_field: Any) -> dict[str, Any]:
    return {note.name: _field_value(note.value) for note in schema_or_field.options}


def _declared_type(field_type: Any) -> Any:
    """For stock Python, the service wraps some types in a row of one Any."""
    fields = field_type.row_type.schema.fields
    is_wrapped = len(fields) == 1 and fields[0].type.HasField("logical_type")
    return fields[0].type.logical_type.representation if is_wrapped else field_type


def _option(field: Any) -> Option:
    notes = _notes(field)
    declared = _declared_type(field.type)
    compound = _COMPOUND_KINDS.get(declared.WhichOneof("type_info"))
    return Option(
        name=field.name,
        kind=compound or _ATOMIC_KINDS[declared.atomic_type],
        doc=field.description,
        required=not field.type.nullable,
        is_path=notes.get("tiebeam:path", False),
        is_secret=notes.get("tiebeam:secret", False),
        default=notes.get("tiebeam:default"),
        choices=notes.get("tiebeam:choices", ()),
    )


def _entry(identifier: str, config: Any) -> Entry:
    parts = _IDENTIFIER.fullmatch(identifier)
    if not parts:
        raise TiebeamError(f"'{identifier}' is not a Tiebeam transform: is this another service?")
    optional_inputs = _notes(config.config_schema).get("tiebeam:optional_inputs", ())
    return Entry(
        plugin=parts["plugin"],
        name=parts["name"],
        version=int(parts["v"]),
        doc=config.description,
        options=tuple(map(_option, config.config_schema.fields)),
        inputs=(*config.input_pcollection_names, *optional_inputs),
        outputs=tuple(config.output_pcollection_names),
        optional_inputs=optional_inputs,
    )


def read_discovery(response: Any) -> list[Entry]:
    """The entries of a DiscoverSchemaTransformResponse, by plugin, name and version."""
    if response.error:
        raise TiebeamError(response.error)
    entries = (_entry(*item) for item in response.schema_transform_configs.items())
    return sorted(entries, key=lambda entry: (entry.plugin, entry.name, entry.version))
