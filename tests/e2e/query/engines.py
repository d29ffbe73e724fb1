"""One query over Parquet tables, in `tiebeam query` and in plain DuckDB, with rows in one form."""

import base64
import dataclasses
import datetime
import json
import os
import re
import shlex
import uuid
from decimal import Decimal

import duckdb

import support

SHUFFLED = {"num_partitions": 7, "broadcast_threshold_bytes": 0}
SETTINGS = {"default": {}, "shuffled": SHUFFLED}


class QueryError(Exception):
    pass


def quoted(text):
    return "'" + str(text).replace("'", "''") + "'"


def mentions(sql, name):
    return re.search(rf"\b{name}\b", sql, re.IGNORECASE) is not None


def with_views(sql, tables, in_parts=False):
    """Puts a view before `sql` for each table that it names. `tables` maps names to paths.

    One process reads a table in one bundle. `in_parts` gives each of its files a reader, so that
    there are several partial results to merge, as there are on a cluster.
    """
    views = ""
    for name, path in tables.items():
        if mentions(sql, name):
            parts = sorted(path.iterdir()) if in_parts else [path]
            reads = " UNION ALL ".join(f"FROM read_parquet({quoted(part)})" for part in parts)
            views += f"CREATE VIEW {name} AS {reads};\n"
    return views + sql


def command_words(sql, options):
    """An option that is a dict is a map."""
    texts = {k: json.dumps(v) if isinstance(v, dict) else str(v) for k, v in options.items()}
    words = [f"{name}={text}" for name, text in texts.items()]
    return ["query", sql, *words, "--format=jsonl"]


@dataclasses.dataclass
class Answer:
    """Values are as JSON has them, but a number with a point is a Decimal or a float."""

    names: list
    rows: list


def ask_tiebeam(sql, *flags, env=(), **options):
    words = [*command_words(sql, options), *map(str, flags)]
    done = support.cli(*words, status=None, env=os.environ | dict(env))
    if done.returncode:
        assert done.returncode == 1, f"{shlex.join(words)}: {done.returncode}: {done.stderr}"
        raise QueryError(done.stderr)
    rows = [json.loads(line, parse_float=Decimal) for line in done.stdout.split("\n")[:-1]]
    return Answer(list(rows[0]) if rows else [], [list(row.values()) for row in rows])


def tiebeam_rows(sql, *flags, **options):
    return ask_tiebeam(sql, *flags, **options).rows


def connect():
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config=offline | {"threads": 1})
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def write_table(database, name, folder, files=3):
    """Deals a table's rows over several files."""
    folder.mkdir()
    for part in range(files):
        path = quoted(folder / f"{part}.parquet")
        database.execute(f"COPY (FROM {name} WHERE rowid % {files} = {part}) TO {path}")
    return folder


def as_printed(value):
    match value:
        case float() if value - value != 0:
            return str(value)
        case datetime.datetime():
            utc = value.astimezone(datetime.timezone.utc) if value.tzinfo else value
            text = utc.replace(tzinfo=None).isoformat(" ")
            return text.rstrip("0") if value.microsecond else text
        case datetime.date() | uuid.UUID():
            return str(value)
        case bytes():
            return base64.b64encode(value).decode()
        case dict():
            return {str(as_printed(key)): as_printed(item) for key, item in value.items()}
        case list() | tuple():
            return [as_printed(item) for item in value]
    return value


def ask_duckdb(database, sql):
    try:
        result = database.execute(sql)
        return Answer([column[0] for column in result.description], as_printed(result.fetchall()))
    except duckdb.Error as error:
        raise QueryError(str(error)) from None
