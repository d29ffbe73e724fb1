"""Reads a schema such as "id BIGINT NOT NULL, tags ARRAY<STRING>", as the service does."""

import difflib
import re
from typing import NoReturn

from tiebeam.errors import TiebeamError
from tiebeam.rows.schema import KINDS, MAX_DECIMAL_DIGITS, Type, holding, struct

_TOKEN = re.compile(r'"(?:[^"]|"")*"|`(?:[^`]|``)*`|\w+|\S')
_MAX_DEPTH = 64
_ALIASES = {
    "BOOL": "BOOLEAN",
    "INTEGER": "INT",
    "LONG": "BIGINT",
    "REAL": "FLOAT",
    "NUMERIC": "DECIMAL",
    "VARCHAR": "STRING",
    "TEXT": "STRING",
    "BINARY": "BYTES",
    "BLOB": "BYTES",
    "DATETIME": "TIMESTAMP",
    "ROW": "STRUCT",
}


def _refuse(reason: str) -> NoReturn:
    raise TiebeamError(f"in the schema: {reason}")


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = list(_TOKEN.finditer(text))[::-1]

    def _peek(self) -> str:
        return self._tokens[-1][0] if self._tokens else ""

    def _take(self, word: str) -> bool:
        found = self._peek().upper() == word
        if found and word:
            self._tokens.pop()
        return found

    def _expected(self, what: str) -> NoReturn:
        if not self._tokens:
            _refuse(f"expected {what} at the end")
        text, start = self._tokens[-1].string, self._tokens[-1].start()
        _refuse(f"expected {what} at character {start + 1} ('{text[start : start + 20]}')")

    def expect(self, word: str, what: str = "") -> None:
        if not self._take(word):
            self._expected(what or f"'{word}'")

    def _name(self, what: str) -> str:
        if not re.match(r'\w|["`].', self._peek()):
            self._expected(what)
        name = self._tokens.pop()[0]
        return name[1:-1].replace(name[0] * 2, name[0]) if name[0] in '"`' else name

    def _digit_count(self, least: int, what: str) -> int:
        if not (self._peek().isdecimal() and least <= int(self._peek()) <= MAX_DECIMAL_DIGITS):
            self._expected(f"a {what} from {least} to {MAX_DECIMAL_DIGITS}")
        return int(self._tokens.pop()[0])

    def _decimal(self) -> Type:
        precision = self._digit_count(1, "precision")
        scale = self._digit_count(0, "scale") if self._take(",") else 0
        self.expect(")")
        if scale > precision:
            _refuse(f"DECIMAL({precision},{scale}) has a scale above its precision")
        return Type("DECIMAL", digits=(precision, scale))

    def fields(self, depth: int) -> Type:
        fields: dict[str, Type] = {}
        while not fields or self._take(","):
            if (name := self._name("a field name")) in fields:
                _refuse(f"the field '{name}' is there twice")
            self._take(":")
            fields[name] = self._type(depth)
        return struct(fields.items())

    def _items(self, kind: str, depth: int) -> Type:
        items = [self._type(depth)]
        while self._take(","):
            items.append(self._type(depth))
        if len(items) != 1 + (kind == "MAP"):
            _refuse(f"{kind} takes {'two types' if kind == 'MAP' else 'one type'}")
        return holding(kind, items[0].with_nulls(kind != "MAP" and items[0].nullable), *items[1:])

    def _nested(self, kind: str, depth: int) -> Type:
        closer = ")" if self._take("(") else ">"
        if closer == ">":
            self.expect("<")
        if kind == "STRUCT" and self._take(closer):
            return struct([])
        if depth > _MAX_DEPTH:
            _refuse(f"types nest more than {_MAX_DEPTH} deep")
        found = self.fields(depth) if kind == "STRUCT" else self._items(kind, depth)
        self.expect(closer)
        return found

    def _type(self, depth: int) -> Type:
        word = self._name("a type")
        kind = _ALIASES.get(word.upper(), word.upper())
        if kind not in KINDS:
            near = "".join(
                f"; did you mean {k}?" for k in difflib.get_close_matches(kind, KINDS, 1)
            )
            _refuse(f"unknown type '{word}'{near or '.'} The types are {', '.join(KINDS)}")
        found = Type(kind)
        if kind == "DOUBLE":
            self._take("PRECISION")
        elif kind == "DECIMAL" and self._take("("):
            found = self._decimal()
        elif kind in ("ARRAY", "MAP", "STRUCT"):
            found = self._nested(kind, depth + 1)
        if self._take("("):
            _refuse(f"{kind} takes no length or precision; leave out the brackets")
        is_required = self._take("NOT")
        if not self._take("NULL") and is_required:
            self._expected("NULL")
        return found.with_nulls(not is_required)


def parse_schema(text: str) -> Type:
    parser = _Parser(text)
    row = parser.fields(0)
    parser.expect("", "a comma")
    return row
