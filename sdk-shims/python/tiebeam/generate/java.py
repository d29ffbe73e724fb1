"""The Java back end: a file for each transform, holding an immutable builder."""

import html
import re
from collections.abc import Sequence

from tiebeam.catalog import Entry, Kind, Option, camel_case
from tiebeam.generate.text import NOTICE, option_doc, wrap

# Each kind's parameter types. Only a last parameter can take the second, with its `...`.
_TYPES = {
    Kind.STRING: ["String"],
    Kind.BOOL: ["boolean"],
    Kind.INT: ["long"],
    Kind.DOUBLE: ["double"],
    Kind.STRINGS: ["java.util.List<String>", "String..."],
    Kind.STRING_MAP: ["java.util.Map<String, String>"],
    Kind.ERROR_HANDLING: ["io.tiebeam.ErrorHandling"],
}
_RESERVED_WORDS = re.compile(
    "abstract|assert|boolean|break|byte|case|catch|char|class|const|continue|default|do|double|"
    "else|enum|extends|false|final|finally|float|for|goto|if|implements|import|instanceof|int|"
    "interface|long|native|new|null|package|private|protected|public|return|short|static|strictfp|"
    "super|switch|synchronized|this|throw|throws|transient|true|try|void|volatile|while"
)


def _parameter(option: Option) -> str:
    name = camel_case(option.name)
    name = name[0].lower() + name[1:]
    return name + "Value" * bool(_RESERVED_WORDS.fullmatch(name))


def _escape(doc: str) -> str:
    """A backslash could start a Unicode escape, and `*/` would end the comment."""
    text = html.escape(doc, quote=False).replace("\\", "&#92;").replace("@", "&#64;")
    return re.sub(r"`([^`]*)`", r"<code>\1</code>", text.replace("*/", "*&#47;"))


def _javadoc(paragraphs: Sequence[str], indent: str, tags: Sequence[str] = ()) -> list[str]:
    text = "\n\n<p>".join(map(_escape, filter(None, paragraphs)))
    lines = wrap(text, f"{indent} * ")
    if tags:
        lines.append(f"{indent} *")
    for tag in tags:
        lines += wrap(tag, f"{indent} * ", f"{indent} *     ")
    return [f"{indent}/**", *lines, f"{indent} */"]


def _factory(entry: Entry, required: Sequence[Option], types: Sequence[str]) -> list[str]:
    pairs = zip(types, required, strict=True)
    parameters = ", ".join(f"{kind} {_parameter(option)}" for kind, option in pairs)
    tags = [f"@param {_parameter(o)} {_escape(' '.join(option_doc(o).split()))}" for o in required]
    chain = "".join(f'\n        .withOption("{o.name}", {_parameter(o)})' for o in required)
    return [
        "",
        *_javadoc(["The transform, with a default for every other option."], "  ", tags),
        f"  public static {entry.title} {'of' if required else 'create'}({parameters}) {{",
        f'    return new {entry.title}(Call.of("{entry.identifier}")){chain};',
        "  }",
    ]


def _factories(entry: Entry) -> list[str]:
    options = [option for option in entry.options if option.required]
    lines = []
    if not options:
        lines += _factory(entry, [], [])
        # A source's path is optional only because an input can hold the paths instead.
        options = [option for option in entry.options[:1] if option.is_path]
    types = [_TYPES[option.kind][0] for option in options]
    for last in _TYPES[options[-1].kind] if options else ():
        lines += _factory(entry, options, [*types[:-1], last])
    return lines


def _setter(entry: Entry, option: Option, kind: str) -> list[str]:
    name = _parameter(option)
    return [
        "",
        *_javadoc([option_doc(option) or f"Sets {option.name}."], "  "),
        f"  public {entry.title} with{camel_case(option.name)}({kind} {name}) {{",
        f'    return withOption("{option.name}", {name});',
        "  }",
    ]


def _file(entry: Entry, package: str) -> str:
    is_fixed = len(entry.inputs) < 2 and not (entry.optional_inputs or entry.caller_names_inputs)
    input_type = ("PBegin", "PCollection<?>")[len(entry.inputs)] if is_fixed else "PInput"
    base = f"TiebeamTransform<{input_type}, {entry.title}>"
    paragraphs = (entry.doc or entry.name).split("\n\n")
    if entry.caller_names_inputs:
        count = entry.named_input_count
        paragraphs.append(f"Apply it to a PCollectionRowTuple or a PCollectionList: {count}.")
    elif len(entry.inputs) > 1:
        paragraphs.append(f"Apply it to a PCollectionRowTuple: {', '.join(entry.inputs)}.")
    lines = [
        f"// {NOTICE}",
        "",
        f"package {package};",
        "",
        "import io.tiebeam.Call;",
        "import io.tiebeam.TiebeamTransform;",
        f"import org.apache.beam.sdk.values.{input_type.removesuffix('<?>')};",
        "",
        *_javadoc(paragraphs, ""),
        f"public final class {entry.title} extends {base} {{",
        f"  private {entry.title}(Call call) {{",
        f"    super(call, {entry.title}::new);",
        "  }",
        *_factories(entry),
    ]
    for option in entry.options:
        for kind in () if option.required else _TYPES[option.kind]:
            lines += _setter(entry, option, kind)
    return "\n".join([*lines, "}"]) + "\n"


def render(entries: Sequence[Entry], package: str) -> dict[str, str]:
    folder = package.replace(".", "/")
    return {
        f"{folder}/{entry.title}.java": _file(entry.without_positions(), package)
        for entry in entries
    }
