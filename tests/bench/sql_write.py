"""write_sql's appends and upserts, against release 1.0.0, which committed each bundle by itself.

CPU time is that of the runner, the workers and the database server together.
"""

import contextlib
import os
import sqlite3
import statistics
import subprocess
import sys
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import psycopg
import pymysql

import support
from bench.lib.race import ROOT, argument_parser
from runners import databases
from runners.processes import STAY_LOCAL, output_of, scratch_folder

RELEASE_COMMIT = "c2135c2"
# How many times the release's time a write may take.
LIMIT = 1.5
COLUMNS = "id BIGINT PRIMARY KEY, country VARCHAR(9), amount DECIMAL(12,2), note TEXT"
FIELDS = [
    "value AS id",
    "'c' || CAST(value % 50 AS STRING) AS country",
    "CAST(value * 7919 % 100000 AS DECIMAL(12,2)) AS amount",
    "'order ' || CAST(value * 2654435761 AS STRING) || ' by the web shop' AS note",
]


def build_release(cache: Path) -> Path:
    folder = cache.absolute() / RELEASE_COMMIT
    if not folder.exists():
        folder.mkdir(parents=True)
        archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    build = folder / "build"
    settings = ["-DCMAKE_BUILD_TYPE=Release", "-DTIEBEAM_TESTS=OFF"]
    output_of("cmake", "-S", folder, "-B", build, "-G", "Ninja", *settings)
    output_of("cmake", "--build", build, "--target", "tiebeam", "sql")
    return build / "bin/tiebeam"


def cpu_seconds(pid: int) -> float:
    """Of a process and all its descendants, living or not."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for file in lists for child in file.read_text().split()]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))
    return 0


@contextlib.contextmanager
def open_database(kind: str) -> Iterator[tuple[str, Any]]:
    """Yields the URL and a connection."""
    if kind == "postgres":
        with databases.postgres(databases.postgres_programs()) as url:
            yield url, psycopg.connect(url, autocommit=True)
    elif kind == "mariadb":
        with databases.mariadb(databases.mariadb_program()) as url:
            port = urllib.parse.urlsplit(url).port
            login = {"user": databases.USER, "password": databases.PASSWORD, "database": "tests"}
            yield url, pymysql.connect(host="127.0.0.1", port=port, autocommit=True, **login)
    else:
        with scratch_folder() as folder:
            path = folder / "sales.db"
            yield f"sqlite:///{path}", sqlite3.connect(path, isolation_level=None)


def measure(program: Path, rows: int, **options: object) -> tuple[float, float]:
    """The wall and CPU seconds of one job."""
    with mock.patch.dict(os.environ, TIEBEAM_BINARY=str(program)), support.serve() as service:
        step: Callable[..., Any] = service.transform
        wall, cpu = time.perf_counter(), cpu_seconds(os.getpid())
        with support.Runner().pipeline() as pipeline:
            numbers = pipeline | "Numbers" >> step("generate_sequence", start=0, end=rows)
            sales = numbers | "Sales" >> step("select", fields=FIELDS)
            sales | "Write" >> step("write_sql", table="sales", **options)
        return time.perf_counter() - wall, cpu_seconds(os.getpid()) - cpu


def compare(programs: list[Path], kind: str, rows: int, repeats: int) -> list[float]:
    """Prints a line for each mode, and gives the ratios."""
    ratios = []
    with open_database(kind) as (url, connection):
        cursor = connection.cursor()
        for mode, key in (("append", {}), ("upsert", {"key": "id"})):
            samples: list[list[tuple[float, float]]] = [[], []]
            for _ in range(repeats):
                for program, taken in zip(programs, samples, strict=True):
                    cursor.execute(f"CREATE TABLE sales ({COLUMNS})")
                    taken.append(measure(program, rows, url=url, mode=mode, **key))
                    cursor.execute("SELECT count(*), sum(id) FROM sales")
                    if list(cursor.fetchall()) != [(rows, sum(range(rows)))]:
                        sys.exit(f"{program} wrote the wrong rows")
                    cursor.execute("DROP TABLE sales")
            old, new = ([statistics.median(each) for each in zip(*s, strict=True)] for s in samples)
            cells = [f"{a:.1f} s | {b:.1f} s | {b / a:.2f}" for a, b in zip(old, new, strict=True)]
            print(f"| {kind} | {mode} | {' | '.join(cells)} |", flush=True)
            ratios += [b / a for a, b in zip(old, new, strict=True)]
    return ratios


def main() -> None:
    kinds = ["postgres", "mariadb", "sqlite"]
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=600_000, help="rows to write")
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds, help="databases")
    parser.add_argument("--release", type=Path, help="a built 1.0.0, instead of one from git")
    args = parser.parse_args()
    os.environ.update(STAY_LOCAL)
    programs = [args.release or build_release(args.cache), support.binary()]

    print("| Database | Mode | 1.0.0 | Now | Ratio | 1.0.0 CPU | CPU now | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    ratios = [r for kind in args.only for r in compare(programs, kind, args.rows, args.repeats)]
    if max(ratios) > LIMIT:
        sys.exit(f"Missed: at most {LIMIT} times the time of release 1.0.0")


if __name__ == "__main__":
    main()
