"""Compares two sets of plugin headers.

Each older declaration becomes an assertion, which the C compiler checks against the newer headers.
"""

import re
import subprocess

from support import require_tool

# These may gain members at the end, as may any struct that begins with `struct_size`.
GROWING = {
    *("tb_context", "tb_function_context", "tb_graph", "tb_collection", "tb_test_element"),
    *("tb_input", "tb_survey", "tb_read", "tb_write"),
    *("tb_option", "tb_par_do_spec", "tb_call", "tb_scan_spec", "tb_predicate"),
}
# The minor version rises, and the others are switches for Tiebeam's own tests.
NOT_FROZEN = {
    *("TB_ABI_MINOR", "TB_ABI_VERSION"),
    *("TB_ARENA_GUARDED", "TB_ARENA_GAP_BYTES", "TB_ARENA_FALLIBLE", "tb_arena_must_fail"),
}


def _code(include):
    text = "".join(path.read_text() for path in sorted(include.glob("tiebeam/*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S).replace("\\\n", "")


def _structs(code):
    return dict(re.findall(r"^(?:typedef )?struct (\w+) \{(.*?)^\}", code, re.M | re.S))


def _members(body):
    """Their names, in order. Those of an anonymous union count as the struct's own."""
    declarations = re.sub(r"union \{|\};", "", body).split(";")[:-1]
    found = (re.search(r"\(\*(\w+)\)|(\w+)(?:\[\d+\])?$", text) for text in declarations)
    return [match[1] or match[2] for match in found]


def _require(condition, complaint):
    return f'_Static_assert({condition}, "{complaint}");'


def _check_struct(name, old_body, new_body):
    old, new = f"struct old_{name}", f"struct {name}"
    members = _members(old_body)
    yield f"{old} {{{old_body}}};"
    for member in members:
        offsets = f"offsetof({old}, {member}) == offsetof({new}, {member})"
        yield _require(offsets, f"{name}.{member} moved")
        types = ", ".join(f"__typeof__((({struct} *)0)->{member})" for struct in (old, new))
        yield _require(f"__builtin_types_compatible_p({types})", f"{name}.{member} changed type")

    may_grow = name in GROWING or members[0] == "struct_size"
    if not may_grow:
        yield _require(f"sizeof({old}) == sizeof({new})", f"{name} changed size")
    # Padding will not do: an older plugin may leave anything there.
    for member in _members(new_body):
        if member not in members:
            past_end = f"offsetof({new}, {member}) >= sizeof({old})"
            yield _require(past_end, f"{name}.{member} lies within the old struct")


def _check_constants(code):
    for name, value in re.findall(r"^    (TB_\w+) = ([^,\n]+)", code, re.M):
        yield name, _require(f"{name} == ({value})", f"{name} changed")
    for name, has_arguments, value in re.findall(r"^#define (?=TB_|tb_)(\w+)(\()?(.*)", code, re.M):
        if has_arguments or "__attribute__" in value:
            yield name, f"#ifndef {name}\n#error {name} is gone\n#endif"
        elif '"' in value:
            yield name, _require(f"!__builtin_strcmp({name}, {value})", f"{name} changed")
        else:
            yield name, _require(f"{name} == ({value})", f"{name} changed")


def _check_declarations(code):
    """C lets a typedef be repeated only if it means the same."""
    pattern = r"^(?:__extension__ )?(typedef [\w ]+? (?:\(\*)?(\w+)(?:\)\([^;]*)?;)"
    for declaration, name in re.findall(pattern, code, re.M):
        yield name, f"{name} *has_{name};\n{declaration}"

    code = re.sub(r"TB_MUST_CHECK|TB_PRINTF\(\d, \d\)|static inline", "", code)
    code = re.sub(r"^\{.*?^\}|^#.*?$", ";", code, flags=re.M | re.S)
    for result, name, parameters in re.findall(r"([\w\s*]+?)\b(tb_\w+)\(([^()]*)\)\s*;", code):
        types = f"__typeof__(&{name}), {result} (*)({parameters})"
        yield name, _require(f"__builtin_types_compatible_p({types})", f"{name} changed type")


def _assertions(old_code, new_code):
    checks = [*_check_constants(old_code), *_check_declarations(old_code)]
    new_structs = _structs(new_code)
    for name, body in _structs(old_code).items():
        checks += [(name, check) for check in _check_struct(name, body, new_structs.get(name, ""))]

    # A declaration that the patterns here miss must not go unguarded. `tb_tried` is a local.
    known = {name for name, _ in checks} | NOT_FROZEN | {"tb_tried", "tb_stream"}
    missed = set(re.findall(r"\b(?:tb|TB)_\w+", old_code)) - known
    assert not missed, f"cannot read the declarations of {sorted(missed)}"
    return [check for name, check in checks if name not in NOT_FROZEN]


def breaks(old_include, new_include):
    """The compiler's complaints: none if `new_include` keeps all that `old_include` declared."""
    headers = sorted(path.name for path in old_include.glob("tiebeam/*.h"))
    lines = [f"#include <tiebeam/{header}>" for header in headers]
    lines += _assertions(_code(old_include), _code(new_include))
    command = [require_tool("cc"), "-fsyntax-only", f"-I{new_include}", "-xc", "-"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    return done.stderr if done.returncode else ""
