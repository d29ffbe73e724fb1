"""Reads sqllogictest files. Run with files as arguments, it fills in their results from DuckDB.

Records are separated by blank lines:

    include FILE            the records of another file
    statement ok            then CREATE TABLE or INSERT, which plain DuckDB runs to make Parquet
                            files, or CREATE VIEW or CREATE MACRO, for the queries that name it
    query TYPES [rowsort]   then a query, `----`, and its rows, with a tab between values. TYPES has
                            a letter for each column; R is a float, shown to nine digits. Without
                            `rowsort`, the order counts.
    query error             then a query, `----`, and a pattern that the message must hold

A query may follow the lines `option NAME=VALUE`, as on the command line, and `onlyif tiebeam`.
"""

import dataclasses
import json
import re
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

from e2e.query import engines


@dataclasses.dataclass
class Record:
    file: Path
    line: int
    words: list
    sql: str
    expected: list
    options: dict
    only_tiebeam: bool
    definitions: dict

    def __str__(self):
        return f"{self.file.name}:{self.line}"

    @property
    def whole_sql(self):
        """With the views and macros that it needs."""
        sql = self.sql
        for name, definition in reversed(self.definitions.items()):
            if engines.mentions(sql, name):
                sql = f"{definition};\n{sql}"
        return sql

    def lines(self, rows):
        types = self.words[1]
        lines = ["\t".join(_cell(*pair) for pair in zip(types, row, strict=True)) for row in rows]
        return sorted(lines) if "rowsort" in self.words else lines


@dataclasses.dataclass
class Script:
    table_statements: list = dataclasses.field(default_factory=list)
    definitions: dict = dataclasses.field(default_factory=dict)
    queries: list = dataclasses.field(default_factory=list)

    def write_tables(self, folder):
        with engines.connect() as database:
            for statement in self.table_statements:
                database.execute(statement)
            names = [name for (name,) in database.execute("SHOW TABLES").fetchall()]
            return {name: engines.write_table(database, name, folder / name) for name in names}


def _nested(value):
    match value:
        case list():
            return f"[{', '.join(map(_nested, value))}]"
        case dict():
            return "{" + ", ".join(f"{key}: {_nested(item)}" for key, item in value.items()) + "}"
        case Decimal():
            return f"{value:f}"
        case None:
            return "NULL"
    return json.dumps(value, ensure_ascii=False)


def _cell(letter, value):
    if letter == "R" and value is not None:
        return f"{float(value) + 0.0:.9g}"
    return value or "(empty)" if isinstance(value, str) else _nested(value)


def _option(line, options):
    name, value = line.removeprefix("option ").split("=", 1)
    if name == "parameters":
        options.setdefault(name, {}).update([value.split("=", 1)])
    else:
        options[name] = value


def _blocks(text):
    return re.finditer(r"(?:^[^#\n].*\n)+", text, re.MULTILINE)


def read(file, script=None):
    script, text = script or Script(), file.read_text()
    for block in _blocks(text):
        lines, options, only_tiebeam = block[0].removesuffix("\n").split("\n"), {}, False
        while lines[0].startswith("option ") or lines[0] == "onlyif tiebeam":
            if (line := lines.pop(0)).startswith("option "):
                _option(line, options)
            else:
                only_tiebeam = True
        words, number = lines[0].split(), text.count("\n", 0, block.start()) + 1
        end = lines.index("----") if "----" in lines else len(lines)
        sql = "\n".join(lines[1:end])
        if words[0] == "include":
            read(file.parent / words[1], script)
        elif words[0] == "query":
            parts = words, sql, lines[end + 1 :], options, only_tiebeam, dict(script.definitions)
            script.queries.append(Record(file, number, *parts))
        elif words != ["statement", "ok"]:
            raise ValueError(f"{file}:{number}: unknown record {lines[0]!r}")
        elif defined := re.match(r"CREATE (?:VIEW|MACRO) (\w+)", sql):
            script.definitions[defined[1]] = sql
        else:
            script.table_statements.append(sql)
    return script


def ask_duckdb(record, tables):
    """Parameters become the literals that they stand for."""
    sql = engines.with_views(record.whole_sql, tables)
    for key, text in record.options.get("parameters", {}).items():
        name, _, kind = key.partition("::")
        literal = engines.quoted(text) + (f"::{kind}" if kind else "")
        sql = re.sub(rf"\${name}\b", lambda _, v="NULL" if kind == "NULL" else literal: v, sql)
    with engines.connect() as database:
        database.execute(f"SET TimeZone = '{record.options.get('time_zone', 'UTC')}'")
        return engines.ask_duckdb(database, sql).rows


def complete(file, folder):
    script = read(file)
    tables, text = script.write_tables(folder), file.read_text()
    records = {record.line: record for record in script.queries if record.file == file}
    for block in reversed(list(_blocks(text))):
        record = records.get(text.count("\n", 0, block.start()) + 1)
        if record and not record.only_tiebeam and record.words[1] != "error":
            lines = [block[0].split("\n----\n")[0].rstrip(), "----"]
            lines += record.lines(ask_duckdb(record, tables))
            text = text[: block.start()] + "\n".join(lines) + "\n" + text[block.end() :]
    file.write_text(text)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            complete(Path(name), Path(temporary))
