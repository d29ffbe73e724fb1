"""TPC-H and TPC-DS: their tables and queries, made on first use, and DuckDB's answers."""

import dataclasses
import fcntl
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import support
from e2e.query import engines

PACKAGES = support.ROOT / ".venv/tpc"
QUERY_COUNTS = {"tpch": 22, "tpcds": 99}
FACT_TABLES = {
    "tpch": ["lineitem", "orders", "partsupp"],
    "tpcds": [
        "inventory",
        *(f"{way}_{what}" for way in ("store", "catalog", "web") for what in ("sales", "returns")),
    ],
}
QUERIES = [(suite, n) for suite, count in QUERY_COUNTS.items() for n in range(1, count + 1)]


def _generate(suite, scale):
    folder = support.ROOT / f".cache/tpc/{suite}-{scale:g}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Suites run side by side.
        if not folder.exists():
            if not PACKAGES.exists():
                support.missing("the makers of TPC data are not installed: run ./dev test query")
            unfinished = folder.parent / "unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            script = Path(__file__).with_name("tpc_files.py")
            command = [sys.executable, script, suite, str(scale), unfinished]
            subprocess.run(command, env=os.environ | {"PYTHONPATH": str(PACKAGES)}, check=True)
            unfinished.rename(folder)
    return folder


@functools.cache
def tables(suite, scale):
    return {path.stem: path for path in sorted(_generate(suite, scale).glob("*.parquet"))}


@dataclasses.dataclass(frozen=True)
class Query:
    suite: str
    number: int
    scale: float

    @property
    def sql(self):
        """With a view of each table that it reads."""
        text = (_generate(self.suite, self.scale) / f"q{self.number:02}.sql").read_text()
        return engines.with_views(text, tables(self.suite, self.scale))


@functools.cache
def right_rows(query):
    with engines.connect() as database:
        return engines.ask_duckdb(database, query.sql).rows
