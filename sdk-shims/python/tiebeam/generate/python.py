"""The Python back end: one module, with a class for each transform."""

import json
import keyword
from collections.abc import Sequence

from tiebeam.catalog import Entry, Kind, Option
from tiebeam.generate.text import NOTICE, option_doc, wrap

_TYPES = {
    Kind.STRING: "str",
    Kind.BOOL: "bool",
    Kind.INT: "int",
    Kind.DOUBLE: "float",
    Kind.STRINGS: "str | abc.Sequence[str]",
    Kind.STRING_MAP: "abc.Mapping[str, str | float]",
    Kind.ERROR_HANDLING: "abc.Mapping[str, str]",
}
_TAKEN_NAMES = ("self", "super", "expansion_service")


def _parameter(option: Option) -> str:
    is_taken = keyword.iskeyword(option.name) or option.name in _TAKEN_NAMES
    return option.name + "_" * is_taken


def _annotation(entry: Entry, option: Option) -> str:
    if entry.takes_values(option):
        return "abc.Mapping[str, object]"
    if option.choices:
        return f"typing.Literal[{', '.join(map(json.dumps, option.choices))}]"
    return _TYPES[option.kind].replace("str", "_Path") if option.is_path else _TYPES[option.kind]


def _declaration(entry: Entry, option: Option) -> str:
    default = "" if option.required else " | None = None"
    return f"        {_parameter(option)}: {_annotation(entry, option)}{default},"


def _escape(doc: str) -> str:
    return doc.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')


def _docstring(entry: Entry) -> list[str]:
    lines = wrap('"""' + _escape(entry.doc or entry.name), "    ")
    if entry.caller_names_inputs:
        count = entry.named_input_count
        lines += ["", f"    Apply it to a dict, tuple or list of PCollections: {count}."]
    elif len(entry.inputs) > 1:
        lines += ["", f"    Apply it to a dict of PCollections: {', '.join(entry.inputs)}."]
    lines += ["", "    Args:"]
    for option in entry.options:
        doc = " ".join(_escape(option_doc(option)).split())
        lines += wrap(f"{_parameter(option)}: {doc}", " " * 8, " " * 12)
    return [*lines, "        expansion_service: A `Service`, or the address of one.", '    """']


def _class(entry: Entry) -> list[str]:
    positional = [option for option in entry.options if option.required]
    if not positional:
        positional = [option for option in entry.options[:1] if option.is_path]
    return [
        f"class {entry.title}(_Transform):",
        *_docstring(entry),
        "",
        "    def __init__(",
        "        self,",
        *(_declaration(entry, option) for option in positional),
        "        *,",
        *(_declaration(entry, option) for option in entry.options if option not in positional),
        "        expansion_service: _Service | str | None = None,",
        "    ) -> None:",
        f'        super().__init__("{entry.identifier}", expansion_service=expansion_service)',
        "        self._options = {",
        *(f'            "{option.name}": {_parameter(option)},' for option in entry.options),
        "        }",
    ]


def render(entries: Sequence[Entry], package: str) -> dict[str, str]:
    lines = [
        f"# {NOTICE}",
        "# fmt: off",
        "# ruff: noqa: E501, F401, I001, RUF022, RUF100",
        '"""A typed class for each transform."""',
        "",
        "import os",
        "import typing",
        "from collections import abc",
        "",
        "from tiebeam.service import Service as _Service",
        "from tiebeam.transform import Transform as _Transform",
        "",
        "__all__ = [",
        *(f'    "{entry.title}",' for entry in entries),
        "]",
        "",
        "_Path = str | os.PathLike[str]",
    ]
    for entry in entries:
        lines += ["", "", *_class(entry.without_positions())]
    return {"transforms.py": "\n".join(lines) + "\n"}
