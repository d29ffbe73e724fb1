"""JOB FOLDER: a job of the `shapes` benchmark in DuckDB, on every core."""

import sys

import duckdb

from bench.lib.answer import print_row
from bench.lib.shape_tables import QUERIES, tables_of


def main(job, folder):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET enable_progress_bar = false")
        for name in tables_of(job):
            database.read_parquet(f"{folder}/{name}.parquet").create_view(name)
        print_row(*database.execute(QUERIES[job]).fetchall())


if __name__ == "__main__":
    main(*sys.argv[1:])
