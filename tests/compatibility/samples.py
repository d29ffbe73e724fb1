"""The Delta table that a release stores, and what is in it."""

import tiebeam
from support import Runner, typed_rows

COLUMNS = [
    "id",
    "CASE id % 3 WHEN 0 THEN 'north' WHEN 1 THEN 'south/east' END AS region",
    "id % 2 = 0 AS is_even",
    "CAST(id * 1000 AS INT) AS amount",
    "CAST(id AS DOUBLE) / 4 AS ratio",
    "CAST(id * 1.25 AS DECIMAL(9,2)) AS price",
    "DATE '2031-02-03' AS day",
    "TIMESTAMP '2031-02-03 04:05:06.000007' AS seen_at",
    "CAST('tie' AS BYTES) AS raw",
    "split('a,b', ',') AS tags",
]
# One commit for each. Version 2 has a checkpoint, which holds the overwritten files' tombstones.
COMMITS = [
    ([0], {"partition_by": "region", "table_properties": {"delta.checkpointInterval": "2"}}),
    ([1, 2], {"mode": "overwrite"}),
    ([3], {"commit_id": "third"}),
    ([4], {}),
]


def commit(table, ids, **options):
    """Write the rows with these ids, and return the summary row."""

    def build(pipeline):
        rows = typed_rows(pipeline, {"id": int}, [(n,) for n in ids]) | tiebeam.Select(COLUMNS)
        return rows | tiebeam.WriteDelta(table, **options)

    return Runner().run(build).rows[0]


def write_table(table):
    for ids, options in COMMITS:
        commit(table, ids, **options)
