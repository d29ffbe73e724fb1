"""The Go back end: one file, with an options struct and two functions for each transform."""

import json
from collections.abc import Sequence

from tiebeam.catalog import Entry, Kind, Option, camel_case
from tiebeam.generate.text import NOTICE, option_doc, wrap

_SHIM = "tiebeam"
_TYPES = {
    Kind.STRING: "string",
    Kind.BOOL: "bool",
    Kind.INT: "int64",
    Kind.DOUBLE: "float64",
    Kind.STRINGS: "[]string",
    Kind.STRING_MAP: "map[string]string",
    Kind.ERROR_HANDLING: "{shim}ErrorHandling",
}


def _needs_pointer(option: Option) -> bool:
    """A zero value is left out. That will not do where it differs from leaving the option out."""
    if option.required:
        return False
    if option.kind is Kind.STRING:
        return bool(option.default) and not option.choices
    if option.kind is Kind.BOOL:
        return option.default == "true"
    return option.kind in (Kind.INT, Kind.DOUBLE)


def _comment(text: str, indent: str = "") -> list[str]:
    """As one paragraph: gofmt takes a short paragraph for a heading."""
    return wrap(" ".join(text.split()), f"{indent}// ")


def _field(option: Option, shim: str) -> list[str]:
    kind = "*" * _needs_pointer(option) + _TYPES[option.kind].format(shim=shim)
    tag = option.name + ",required" * option.required
    doc = "Required. " * option.required + option_doc(option)
    # With a blank line between fields, gofmt has no columns to align.
    return ["", *_comment(doc, "\t"), f'\t{camel_case(option.name)} {kind} `tiebeam:"{tag}"`']


def _struct(entry: Entry, shim: str) -> list[str]:
    fields = [line for option in entry.options for line in _field(option, shim)][1:]
    heading = f"// {entry.title}Options configures [{entry.title}]."
    if not fields:
        return [heading, f"type {entry.title}Options struct{{}}"]
    return [heading, f"type {entry.title}Options struct {{", *fields, "}"]


def _input_name(tag: str) -> str:
    """The prefix keeps a tag from clashing with a keyword or another parameter."""
    name = camel_case("".join(c if c.isascii() and c.isalnum() else "_" for c in tag))
    return tag if tag in ("input", "left", "right") else f"in{name}"


def _inputs(entry: Entry, shim: str) -> tuple[dict[str, str], str, str]:
    """The type of each parameter for the inputs, the `Inputs` that they make, and a remark."""
    if entry.caller_names_inputs:
        remark = f"Its inputs, {entry.named_input_count}, are taken in the order of their tags."
        return {"inputs": f"{shim}Inputs"}, "inputs", remark
    names = {tag: _input_name(tag) for tag in entry.inputs if tag not in entry.optional_inputs}
    pairs = ", ".join(f"{json.dumps(tag)}: {name}" for tag, name in names.items())
    optional = f"Optional inputs, given with [{shim}From]: {', '.join(entry.optional_inputs)}."
    return (
        dict.fromkeys(names.values(), "beam.PCollection"),
        f"{shim}Inputs{{{pairs}}}" if names else "nil",
        optional if entry.optional_inputs else "",
    )


def _functions(entry: Entry, shim: str) -> list[str]:
    title = entry.title
    types, inputs, remark = _inputs(entry, shim)
    parameters = ", ".join(
        [
            "s beam.Scope",
            f"options {title}Options",
            *(f"{name} {kind}" for name, kind in types.items()),
            f"with ...{shim}CallOption",
        ]
    )
    arguments = ", ".join(["s", "options", *types, "with..."])
    return [
        *_comment(f"{title} is the transform {entry.name}, returning elements of type T."),
        *(["//", *_comment(entry.doc)] if entry.doc else []),
        *(["//", *_comment(remark)] if remark else []),
        f"func {title}[T any]({parameters}) beam.PCollection {{",
        f"\treturn beam.Must(Try{title}[T]({arguments}))",
        "}",
        "",
        f"// Try{title} is [{title}], but returns an error instead of panicking.",
        f"func Try{title}[T any]({parameters}) (beam.PCollection, error) {{",
        f'\treturn {shim}TryTransform[T](s, "{entry.identifier}", options, {inputs}, with...)',
        "}",
    ]


def render(entries: Sequence[Entry], package: str) -> dict[str, str]:
    shim = "" if package == _SHIM else f"{_SHIM}."
    lines = [f"// {NOTICE}", "", f"package {package}"]
    if entries:
        own_import = ["", f'\t"{_SHIM}"'] if shim else []
        lines += [
            "",
            "import (",
            '\t"github.com/apache/beam/sdks/v2/go/pkg/beam"',
            *own_import,
            ")",
        ]
    for entry in entries:
        lines += ["", *_struct(entry, shim), "", *_functions(entry, shim)]
    return {"transforms.go": "\n".join(lines) + "\n"}
