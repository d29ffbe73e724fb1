"""The files in slt/, under both settings. Plain DuckDB runs them too, to check what they expect."""

import functools
import re
import shlex
from pathlib import Path

import pytest

from e2e.query import engines, sqllogictest

SCRIPTS = {f: sqllogictest.read(f) for f in sorted(Path(__file__).parent.glob("slt/*.slt"))}
CASES = [
    pytest.param(record, engine, id=f"{record}-{engine}")
    for script in SCRIPTS.values()
    for record in script.queries
    for engine in [*engines.SETTINGS, "duckdb"]
    if engine != "duckdb" or not record.only_tiebeam
]


@pytest.fixture(scope="module")
def tables_for(tmp_path_factory):
    return functools.cache(lambda file: SCRIPTS[file].write_tables(tmp_path_factory.mktemp("slt")))


@pytest.mark.parametrize(("record", "engine"), CASES)
def test_a_record(tables_for, record, engine):
    tables = tables_for(record.file)
    if engine == "duckdb":
        ask = functools.partial(sqllogictest.ask_duckdb, record, tables)
    else:
        sql = engines.with_views(record.whole_sql, tables, in_parts=engine == "shuffled")
        options = engines.SETTINGS[engine] | record.options
        ask = functools.partial(engines.tiebeam_rows, sql, **options)
        print(shlex.join(["tiebeam", *engines.command_words(sql, options)]))
    if record.words[1] == "error":
        (pattern,) = record.expected
        with pytest.raises(engines.QueryError, match=re.compile(pattern, re.DOTALL)):
            ask()
    else:
        assert record.lines(ask()) == record.expected
