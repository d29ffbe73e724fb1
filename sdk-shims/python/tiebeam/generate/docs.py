"""The documentation back end: one Markdown reference page."""

from collections.abc import Iterable, Sequence

from tiebeam.catalog import Entry, Option
from tiebeam.generate.text import NOTICE, shown_default, wrap

_INTRODUCTION = """\
Options bind by name, and one that is absent or null takes its default. A list option also takes a
single string. A relative path starts from the caller's folder when a shim is used, and from the
service's otherwise. A secret may be given as `env:NAME` or `file:PATH`, which is read where it is
used."""


def _prose(text: str) -> str:
    """Docs are plain text with `code` spans; outside those, nothing is Markdown."""
    parts = text.split("`")
    parts[::2] = [part.replace("*", "\\*").replace("<", "&lt;") for part in parts[::2]]
    return "`".join(parts)


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in cells) + " |"


def _codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _heading(entry: Entry) -> str:
    return entry.name + (f" v{entry.version}" if entry.version > 1 else "")


def _option_row(option: Option) -> str:
    kind = "path" if option.is_path else _codes(option.choices) or option.kind.value
    default = "" if option.default is None else f"`{shown_default(option.default)}`"
    return _row(
        f"`{option.name}`",
        kind + ", secret" * option.is_secret,
        "required" if option.required else default,
        _prose(option.doc),
    )


def _summary_row(entry: Entry) -> str:
    first_sentence = " ".join(entry.doc.split()).split(". ")[0].removesuffix(".")
    link = f"[`{_heading(entry)}`](#{_heading(entry).replace(' ', '-')})"
    return _row(link, f"`{entry.title}`", _prose(first_sentence))


def _section(entry: Entry) -> list[str]:
    lines = ["", f"## {_heading(entry)}", "", *wrap(_prose(entry.doc), ""), ""]
    inputs = ", ".join(
        f"`{tag}`" + " (optional)" * (tag in entry.optional_inputs) for tag in entry.inputs
    )
    if entry.caller_names_inputs:
        inputs = f"{entry.named_input_count}, named by the caller"
    lines += [f"- Identifier: `{entry.identifier}`", f"- Inputs: {inputs or 'none'}"]
    if entry.options:
        lines += ["", _row("Option", "Type", "Default", "Meaning"), "|---|---|---|---|"]
    return [*lines, *map(_option_row, entry.options)]


def render(entries: Sequence[Entry], package: str) -> dict[str, str]:
    lines = [f"<!-- {NOTICE} -->", "", "# Transforms", "", _INTRODUCTION, ""]
    lines += [_row("Transform", "Wrapper", "Does"), "|---|---|---|", *map(_summary_row, entries)]
    for entry in entries:
        lines += _section(entry)
    return {"transforms.md": "\n".join(lines) + "\n"}
