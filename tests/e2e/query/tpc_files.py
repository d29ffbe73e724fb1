"""SUITE SCALE FOLDER: writes the tables of `tpch` or `tpcds` as Parquet, and its queries.

It needs the packages of scripts/requirements-tpc.txt first on the path. Their DuckDB is older than
the one that gives the right answers, so this runs in a process of its own.
"""

import importlib.resources
import sys
from pathlib import Path

import duckdb

GENERATORS = {"tpch": "dbgen", "tpcds": "dsdgen"}
# Small, so that the large tables are read in several parts.
ROW_GROUP_ROWS = 50_000


def main(suite, scale, folder):
    folder = Path(folder)
    package = importlib.resources.files(f"duckdb_extension_{suite}")
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=offline) as database:
        database.execute("SET enable_progress_bar = false")
        database.load_extension(
            str(package / f"extensions/v{duckdb.__version__}/{suite}.duckdb_extension")
        )
        database.execute(f"CALL {GENERATORS[suite]}(sf = {float(scale)})")
        for (name,) in database.execute("SHOW TABLES").fetchall():
            path = str(folder / f"{name}.parquet")
            database.table(name).write_parquet(path, row_group_size=ROW_GROUP_ROWS)
        for number, text in database.execute(f"FROM {suite}_queries()").fetchall():
            (folder / f"q{number:02}.sql").write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
