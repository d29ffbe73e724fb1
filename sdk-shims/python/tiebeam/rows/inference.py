"""Works out what a function returns, by following its bytecode with types in place of values.

Beam does the same, but knows neither the fields of a named tuple nor keyword arguments. The
function is never called. Each row is checked as the job runs, so a wrong answer here is an error
there, and never a wrong value.
"""

import builtins
import dataclasses
import dis
import functools
import inspect
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import apache_beam as beam

from tiebeam.rows import operations
from tiebeam.rows.hints import annotations_of, fill, from_hint, from_value, unite, unite_all
from tiebeam.rows.operations import BOOLEAN, STRING, item_of
from tiebeam.rows.schema import NOTHING, UNKNOWN, Type, holding, struct

_MAX_DEPTH = 6
_MAX_STEPS = 20_000


@dataclasses.dataclass(frozen=True, eq=False)
class Known:
    """A constant, a global, or an attribute of one."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Known) and self.value is other.value


@dataclasses.dataclass(frozen=True)
class _Method:
    owner: Type
    name: str


@dataclasses.dataclass(frozen=True)
class _Tagged:
    """Beam's TaggedOutput. The tag is None if it is computed."""

    tag: object
    value: Type


Value = Type | Known | _Method | _Tagged


def _type(value: Value) -> Type:
    if isinstance(value, Known):
        return from_value(value.value)
    return value if isinstance(value, Type) else UNKNOWN


def _constant(value: Value) -> Any:
    return value.value if isinstance(value, Known) else None


def _either(one: Value, other: Value) -> Value:
    return one if one == other else unite(_type(one), _type(other))


def _attribute(owner: Value, name: str) -> Value:
    if isinstance(owner, Known):
        return Known(getattr(owner.value, name)) if hasattr(owner.value, name) else UNKNOWN
    return operations.attribute(_type(owner), name) or _Method(_type(owner), name)


def _subscript(owner: Value, key: Value) -> Type:
    if isinstance(table := _constant(owner), dict) and not isinstance(key, Known):
        return item_of(from_value(list(table.values())))
    return operations.subscript(_type(owner), _constant(key))


@dataclasses.dataclass
class _State:
    """The stack leaves out the NULL that Python puts beside a function that is to be called."""

    stack: list[Value]
    names: dict[str, Value]
    keywords: tuple[str, ...] = ()

    def copy(self) -> "_State":
        return _State(list(self.stack), dict(self.names), self.keywords)

    def pop(self, count: int) -> list[Value]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def joined(self, other: "_State") -> "_State":
        names = self.names | other.names
        names |= {n: _either(v, other.names[n]) for n, v in self.names.items() if n in other.names}
        stack = [_either(*pair) for pair in zip(self.stack, other.stack, strict=True)]
        return _State(stack, names, self.keywords)

    def change(self, old: Value, new: Value) -> None:
        """For a dict or a list that is changed in place."""
        self.names = {name: new if value is old else value for name, value in self.names.items()}
        self.stack[:] = [new if value is old else value for value in self.stack]

    def remove(self, record: Value, key: Value) -> None:
        if isinstance(record, Type):
            self.change(record, operations.without(record, _constant(key)))


# The names of instructions are those of Python 3.10 to 3.14.
_IGNORED = {"PUSH_NULL", "PRECALL", "GEN_START", "GET_ITER", "LIST_TO_TUPLE", "TO_BOOL"}
_IGNORED |= {"CALL_INTRINSIC_1", "UNARY_NEGATIVE", "UNARY_POSITIVE", "UNARY_INVERT"}
_LAST = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_ABSOLUTE"}
_LAST |= {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}
# These leave alone what they do not take off the stack. Any other may also replace the top.
_PLAIN = ("POP_", "JUMP_", "LOAD_", "STORE_", "DELETE_", "END_FOR", "SETUP_", "NOP", "NOT_TAKEN")
_PLAIN += ("RESUME", "EXTENDED_ARG", "MAKE_CELL", "COPY_FREE_VARS", "FOR_ITER")  # type: ignore[assignment]
_RESULTS: dict[str, Value] = {
    **dict.fromkeys(("COMPARE_OP", "IS_OP", "CONTAINS_OP", "UNARY_NOT"), BOOLEAN),
    **dict.fromkeys(("BUILD_STRING", "FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC"), STRING),
    "BUILD_SLICE": Known(slice(None)),
}
_OLD_SYMBOLS = {"TRUE_DIVIDE": "/", "AND": "&", "OR": "|", "XOR": "^", "SUBSCR": "[]"}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}


def _apply_effect(op: dis.Instruction, stack: list[Value], jumps: bool) -> None:
    effect = dis.stack_effect(op.opcode, op.arg, jump=jumps)
    stack[len(stack) + min(effect, 0) :] = [UNKNOWN] * max(effect, 0)
    if stack and not op.opname.startswith(_PLAIN):
        stack[-1] = _RESULTS.get(op.opname, UNKNOWN)


class _Run:
    """One call of a function, along all of its paths."""

    def __init__(self, inference: "Inference", code: types.CodeType, scope: Mapping[str, Any]):
        self._inference = inference
        self._code = code
        self._scope = scope
        self._result = NOTHING

    def _give(self, value: Value) -> None:
        self._result = unite(self._result, self._inference.select(value))

    def _load_or_store(self, op: dis.Instruction, state: _State) -> bool:
        name, stack = op.opname, state.stack
        if name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            stack.append(Known(op.argval))
        elif name == "LOAD_GLOBAL":
            stack.append(Known(self._scope.get(op.argval, getattr(builtins, op.argval, object()))))
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            stack.append(_attribute(stack.pop(), op.argval))
        elif name.startswith(("LOAD_FAST", "LOAD_DEREF", "STORE_FAST", "STORE_DEREF")):
            # Some do two things at once, as STORE_FAST_LOAD_FAST does.
            verbs = [word for word in name.split("_") if word in ("LOAD", "STORE")]
            variables = op.argval if isinstance(op.argval, tuple) else (op.argval,)
            for verb, variable in zip(verbs, variables, strict=True):
                if verb == "STORE":
                    state.names[variable] = stack.pop()
                else:
                    stack.append(state.names.get(variable, NOTHING))
        elif name == "STORE_SUBSCR":
            value, record, key = state.pop(3)
            state.change(record, operations.merge(_type(record), _record([key], [value])))
        elif name == "DELETE_SUBSCR":
            record, key = state.pop(2)
            state.remove(record, key)
        elif name in ("COPY", "DUP_TOP"):
            stack.append(stack[-(op.arg or 1)])
        elif name in ("SWAP", "ROT_TWO"):
            stack[-1], stack[-(op.arg or 2)] = stack[-(op.arg or 2)], stack[-1]
        else:
            return False
        return True

    def _compute(self, op: dis.Instruction, state: _State) -> bool:
        name, count, stack = op.opname, op.arg or 0, state.stack
        if name == "BINARY_SLICE":
            stack.append(_subscript(state.pop(3)[0], Known(slice(None))))
        elif name.startswith(("BINARY_", "INPLACE_")):
            symbol = op.argrepr.rstrip("=") or _OLD_SYMBOLS.get(name.partition("_")[2], "+")
            left, right = state.pop(2)
            if symbol == "[]":
                stack.append(_subscript(left, right))
            else:
                stack.append(operations.binary(symbol, _type(left), _type(right)))
        elif name == "BUILD_TUPLE":
            stack.append(holding("TUPLE", *map(_type, state.pop(count))))
        elif name in ("BUILD_LIST", "BUILD_SET"):
            stack.append(holding("ARRAY", unite_all(map(_type, state.pop(count)))))
        elif name in ("LIST_APPEND", "SET_ADD", "LIST_EXTEND", "SET_UPDATE"):
            added = _type(stack.pop())
            item = added if name in ("LIST_APPEND", "SET_ADD") else item_of(added)
            stack[-count] = unite(_type(stack[-count]), holding("ARRAY", item))
        elif name == "BUILD_MAP":
            pairs = state.pop(2 * count)
            stack.append(_record(pairs[::2], pairs[1::2]))
        elif name == "BUILD_CONST_KEY_MAP":
            keys = [Known(key) for key in _constant(stack.pop())]
            stack.append(_record(keys, state.pop(count)))
        elif name in ("DICT_MERGE", "DICT_UPDATE", "MAP_ADD"):
            last = stack.pop()
            added = _record([stack.pop()], [last]) if name == "MAP_ADD" else _type(last)
            stack[-count] = operations.merge(_type(stack[-count]), added)
        elif name == "UNPACK_SEQUENCE":
            whole = _type(stack.pop())
            stack += [operations.subscript(whole, place) for place in range(count)][::-1]
        else:
            return False
        return True

    def _call(self, op: dis.Instruction, before: str, state: _State) -> bool:
        name, count, stack = op.opname, op.arg or 0, state.stack
        if name == "KW_NAMES":
            state.keywords = self._code.co_consts[count]
        elif name in ("MAKE_FUNCTION", "SET_FUNCTION_ATTRIBUTE"):
            # The code stands for the function. Python 3.10 puts a name above it.
            taken = state.pop(1 - dis.stack_effect(op.opcode, op.arg))
            stack.append([v for v in taken if isinstance(_constant(v), types.CodeType)][-1])
        elif name == "CALL_FUNCTION_EX":
            has_keywords = before != "PUSH_NULL" if op.arg is None else count & 1
            named = _type(stack.pop()) if has_keywords else struct([])
            callee, listed = state.pop(2)
            is_known = named.kind == "STRUCT" and _type(listed).kind in ("TUPLE", "STRUCT")
            args, kwargs = _type(listed).items, dict(named.fields)
            stack.append(self._inference.call(callee, args, kwargs) if is_known else UNKNOWN)
        elif name in ("CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW"):
            keywords = _constant(stack.pop()) if name.endswith("_KW") else state.keywords
            state.keywords = ()
            # A comprehension takes its iterator where a method takes `self`.
            count = count or int(before == "GET_ITER")
            callee, *values = state.pop(count + 1)
            split = count - len(keywords)
            named_values = dict(zip(keywords, values[split:], strict=True))
            stack.append(self._call_value(callee, values[:split], named_values, state))
        else:
            return False
        return True

    def _call_value(
        self, callee: Value, args: list[Value], kwargs: dict[str, Value], state: _State
    ) -> Value:
        if isinstance(code := _constant(callee), types.CodeType):
            return self._inference.follow(
                code, self._scope, state.names | _bind(code, args, kwargs)
            )
        if isinstance(callee, _Method) and callee.name == "append":
            state.change(callee.owner, unite(callee.owner, holding("ARRAY", _type(args[0]))))
        if isinstance(callee, _Method) and callee.name == "pop" and args:
            state.remove(callee.owner, args[0])
        if isinstance(callee, _Method) and callee.name == "update":
            added = operations.call_function(dict, [*map(_type, args)], _types(kwargs))
            state.change(callee.owner, operations.merge(callee.owner, added or UNKNOWN))
        return self._inference.call(callee, args, kwargs)

    def _step(self, op: dis.Instruction, before: str, state: _State) -> None:
        stack = state.stack
        if op.opname in ("RETURN_VALUE", "RETURN_CONST"):
            if not self._code.co_flags & inspect.CO_GENERATOR:
                self._give(stack[-1] if op.opname == "RETURN_VALUE" else Known(op.argval))
        elif op.opname == "YIELD_VALUE":
            self._give(stack[-1])
        elif op.opname == "FOR_ITER":
            stack.append(item_of(_type(stack[-1])))
        elif op.opname == "RETURN_GENERATOR":
            stack.append(UNKNOWN)
        elif not (
            op.opname in _IGNORED
            or self._load_or_store(op, state)
            or self._compute(op, state)
            or self._call(op, before, state)
        ):
            _apply_effect(op, stack, jumps=False)

    def result(self, names: dict[str, Value]) -> Type:
        bytecode = dis.Bytecode(self._code)
        ops = list(bytecode)
        places = {op.offset: place for place, op in enumerate(ops)}
        handlers = getattr(bytecode, "exception_entries", ())

        def successors(place: int, state: _State) -> Iterator[tuple[int, _State]]:
            op = ops[place]
            for handler in handlers:
                if handler.start <= op.offset < handler.end:
                    stack = state.stack[: handler.depth]
                    stack += [UNKNOWN] * (handler.depth - len(stack) + 1 + handler.lasti)
                    yield places[handler.target], _State(stack, dict(state.names))
            if op.opcode in _JUMPS:
                jumped = state.copy()
                _apply_effect(op, jumped.stack, jumps=True)
                yield places[op.argval], jumped
            before = ops[place - 1 - (ops[place - 1].opname == "PRECALL")]
            self._step(op, before.opname, state)
            if op.opname not in _LAST:
                yield place + 1, state

        states, waiting = {0: _State([], names)}, {0}
        while waiting:
            self._inference.count_step()
            waiting.remove(place := min(waiting))
            for target, state in successors(place, states[place].copy()):
                # Joining where only one path leads would mix a value with its earlier self.
                is_join = target in states and (ops[target].is_jump_target or target != place + 1)
                joined = states[target].joined(state) if is_join else state
                if joined != states.get(target):
                    states[target] = joined
                    waiting.add(target)
        is_generator = self._code.co_flags & inspect.CO_GENERATOR
        return holding("ARRAY", self._result) if is_generator else self._result


def _types(values: Mapping[str, Value]) -> dict[str, Type]:
    return {name: _type(value) for name, value in values.items()}


def _record(keys: Sequence[Value], values: Sequence[Value]) -> Type:
    names = [_constant(key) for key in keys]
    if not all(isinstance(name, str) for name in names):
        return UNKNOWN
    return struct(zip(names, map(_type, values), strict=True))


def _defaults(function: Any) -> dict[str, Value]:
    return {
        name: Type("TIMESTAMP") if item.default is beam.DoFn.TimestampParam else Known(item.default)
        for name, item in inspect.signature(function).parameters.items()
        if item.default is not item.empty
    }


def _bind(
    code: types.CodeType, args: Sequence[Value], kwargs: Mapping[str, Value]
) -> dict[str, Value]:
    count = code.co_argcount + code.co_kwonlyargcount
    count += (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    names: dict[str, Value] = dict.fromkeys(code.co_varnames[:count], UNKNOWN)
    by_place = dict(zip(code.co_varnames[: code.co_argcount], args, strict=False))
    return names | dict(kwargs) | by_place


class Inference:
    """Finds what a function gives to one of Beam's outputs: that of `tag`, or the main one."""

    def __init__(self, tag: str | None = None) -> None:
        self._tag = tag
        self._depth = 0
        self._steps = 0

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise RecursionError("the function is too long to follow")

    def select(self, value: Value) -> Type:
        """What a value that is returned or yielded adds to the result."""
        if self._depth > 1:
            return _type(value)
        if isinstance(value, _Tagged):
            is_ours = self._tag is not None and value.tag in (None, self._tag)
            return value.value if is_ours else NOTHING
        return _type(value) if self._tag is None else NOTHING

    def follow(
        self, code: types.CodeType, scope: Mapping[str, Any], names: dict[str, Value]
    ) -> Type:
        if self._depth == _MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        try:
            return _Run(self, code, scope).result(names)
        except Exception:  # Bytecode that is new, a user's property, or a call that would fail.
            return UNKNOWN
        finally:
            self._depth -= 1

    def _call_python(
        self, function: Any, args: Sequence[Value], kwargs: Mapping[str, Value]
    ) -> Type:
        hints = annotations_of(function)
        declared = from_hint(hints.get("return", Any))
        if declared.is_complete and self._tag is None:
            return declared
        code = function.__code__
        names = _bind(code, args, _defaults(function) | dict(kwargs))
        for name, value in names.items():
            if isinstance(value, Type) and name in hints:
                names[name] = fill(value, from_hint(hints[name]))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            names[name] = Known(cell.cell_contents)
        found = self.follow(code, function.__globals__, names)
        return fill(declared, found) if declared.kind == "STRUCT" else found

    def call(self, callee: Value, args: Sequence[Value], kwargs: Mapping[str, Value]) -> Value:
        given, named = [_type(arg) for arg in args], _types(kwargs)
        if isinstance(callee, _Method):
            key = _constant(args[0]) if args else None
            return operations.call_method(callee.owner, callee.name, key, given, named)
        function = _constant(callee)
        if function is getattr and isinstance(name := _constant(args[1]), str):
            return _attribute(args[0], name)
        if function is beam.pvalue.TaggedOutput:
            return _Tagged(_constant(args[0]), given[1])
        if found := operations.call_function(function, given, named):
            return found
        if isinstance(function, functools.partial):
            fixed = {key: Known(value) for key, value in function.keywords.items()}
            return self.call(
                Known(function.func), [*map(Known, function.args), *args], fixed | dict(kwargs)
            )
        if inspect.ismethod(function):
            return self.call(Known(function.__func__), [Known(function.__self__), *args], kwargs)
        if inspect.isbuiltin(function) and (owner := from_value(function.__self__)) != UNKNOWN:
            return self.call(_Method(owner, function.__name__), args, kwargs)
        if inspect.isfunction(function):
            return self._call_python(inspect.unwrap(function), args, kwargs)
        method = type(function).__call__ if callable(function) else None
        return (
            self.call(Known(method), [callee, *args], kwargs)
            if inspect.isfunction(method)
            else UNKNOWN
        )


def return_type(
    function: Any, args: Sequence[Value], kwargs: Mapping[str, Value], tag: str | None = None
) -> Type:
    return _type(Inference(tag).call(Known(function), args, kwargs))
