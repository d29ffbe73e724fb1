"""The Parquet tables of the `shapes` benchmark, and its jobs in SQL. Each job gives one row."""

import sys

DIMENSIONS = [f"d{n}" for n in range(10)]
TABLES = ["facts", "owners", "links", *DIMENSIONS]
SCORE = " + ".join(f"{name}_score" for name in DIMENSIONS)
CHECKSUM = " + ".join(f"{name}{side} % 1000" for name in "xyz" for side in ("", "_right"))
_STAR = " ".join(f"JOIN {name} USING ({name}_id)" for name in DIMENSIONS)
_TOTAL = "SELECT count(*), sum(n)::BIGINT FROM ({})"
QUERIES = {
    "empty": "SELECT count(*) FROM range(1)",
    "star": _TOTAL.format(f"SELECT sum({SCORE}) AS n FROM facts {_STAR} GROUP BY d0_score"),
    "big_join": _TOTAL.format(
        "SELECT sum(amount) AS n FROM facts JOIN owners USING (owner) GROUP BY team"
    ),
    "many_groups": _TOTAL.format("SELECT sum(amount) AS n FROM facts GROUP BY owner"),
    "count_distinct": "SELECT count(DISTINCT owner), count(DISTINCT visitor) FROM facts",
    "wide_join": f"""
        SELECT count(*), sum({CHECKSUM})::BIGINT FROM links
        JOIN links AS targets(id_right, target_right, x_right, y_right, z_right)
        ON target = id_right""",
}


def _draw(stream, below):
    return f"(hash(i * 64 + {stream}) % {below})::BIGINT"


def _definitions(rows):
    """Each table's columns and number of rows."""
    facts = [
        f"{_draw(0, rows // 2)} AS owner",
        f"{_draw(1, 1000)} AS amount",
        f"'v' || {_draw(2, rows // 20)} AS visitor",
    ]
    noise = [f"{_draw(50 + n, 2**62)} AS {name}" for n, name in enumerate("xyz")]
    tables = {
        "facts": (facts, rows),
        "owners": (["i AS owner", f"{_draw(3, 100)} AS team"], rows // 2),
        "links": (["i AS id", f"{_draw(4, rows)} AS target", *noise], rows),
    }
    for n, name in enumerate(DIMENSIONS):
        size = 10 ** (2 + n % 4)
        facts.append(f"{_draw(10 + n, size)} AS {name}_id")
        tables[name] = [f"i AS {name}_id", f"{_draw(30 + n, 7)} AS {name}_score"], size
    return tables


def generate(folder, rows, tables):
    """Writes those of `tables` that the folder lacks."""
    # Not at the top, where they would add to the contenders' time and memory.
    import duckdb
    import pyarrow.parquet

    folder.mkdir(parents=True, exist_ok=True)
    for name in tables:
        columns, count = _definitions(rows)[name]
        path, unfinished = folder / f"{name}.parquet", folder / f"{name}.unfinished"
        if not path.exists():
            print(f"Generating {count:,} rows in {path}", file=sys.stderr)
            table = duckdb.sql(f"SELECT {', '.join(columns)} FROM range({count}) t(i)")
            table.write_parquet(str(unfinished))
            unfinished.rename(path)
        found = pyarrow.parquet.read_metadata(path).num_rows
        if found != count:
            sys.exit(f"{path} has {found:,} rows, not {count:,}: change --rows or --folder")


def tables_of(job):
    return [name for name in TABLES if name in QUERIES[job].split()]
