"""A Python step that doubles a column, as `tiebeam.MapBatches` and as `beam.Map`.

Each job reads Parquet, runs the step, and totals its result in Tiebeam. A rate leaves out the time
of the same job on one row. A batch costs by the byte and Map by the row, so there are two widths.
"""

import functools
import sys
import tempfile
import time
from pathlib import Path

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import loopback.sitecustomize  # noqa: F401
import support
import tiebeam
from bench.lib.report import Report, report_parser

TARGET_RATIO = 20
DEFAULT_ROWS = 10_000_000
# So that each contender runs for some seconds.
MAP_SHARE = 20


# With these conversions Beam's own coder takes the row, which is Map's fastest way.
def double_numbers(row):
    return beam.Row(id=int(row.id), value=int(row.value) * 2)


def double_with_text(row):
    return beam.Row(id=int(row.id), value=int(row.value) * 2, name=str(row.name))


def double_batch(batch):
    return batch.set_column(1, "value", pc.multiply(batch["value"], 2))


CONTENDERS = ("map_batches", "map")
SHAPES = {
    "Two integers": (["id", "value"], double_numbers),
    "Two integers and a string": (["id", "value", "name"], double_with_text),
}


def write_rows(folder, count):
    """Random values, since batches cross the runner compressed."""
    random = np.random.default_rng(0)
    values = random.integers(0, 1_000_000, count)
    names = pa.array([f"name-{n}" for n in range(1000)]).take(random.integers(0, 1000, count))
    path = folder / f"{count}.parquet"
    pq.write_table(pa.table({"id": np.arange(count), "value": values, "name": names}), path)
    return path, count, int(values.sum())


def seconds(contender, shape, path, count, total):
    columns, double_row = SHAPES[shape]

    def build(pipeline):
        step = beam.Map(double_row) if contender == "map" else tiebeam.MapBatches(double_batch)
        totals = tiebeam.Aggregate(fields=["sum(value)", "count(*)"])
        return pipeline | tiebeam.ReadParquet(path, columns=columns) | step | totals

    start = time.perf_counter()
    rows = support.Runner().run(build).rows
    if rows != [(2 * total, count)]:
        sys.exit(f"The answer is wrong: {rows}")
    return time.perf_counter() - start


def million_rows_a_second(contender, shape, one_row, many_rows):
    start_up = min(seconds(contender, shape, *one_row) for _ in range(2))
    return many_rows[1] / max(seconds(contender, shape, *many_rows) - start_up, 1e-3) / 1e6


def main():
    parser = report_parser(__doc__, CONTENDERS)
    parser.add_argument("--rows", type=int, default=DEFAULT_ROWS, help="rows for MapBatches")
    args = parser.parse_args()

    counts = {"map_batches": args.rows, "map": max(args.rows // MAP_SHARE, 1)}
    inputs = ", ".join(f"{counts[name]:,} rows for {name}" for name in args.only)
    report = Report(args, inputs, is_full_size=args.rows >= DEFAULT_ROWS, packages=["pyarrow"])
    with tempfile.TemporaryDirectory() as folder:
        one_row = write_rows(Path(folder), 1)
        files = {name: write_rows(Path(folder), counts[name]) for name in args.only}
        for shape in SHAPES:
            trials = {
                name: functools.partial(million_rows_a_second, name, shape, one_row, files[name])
                for name in args.only
            }
            rates = report.add(shape, report.take_turns(shape, trials), "million rows/s")
            if len(rates) == len(CONTENDERS):
                ratio = rates["map_batches"] / rates["map"]
                report.at_least(f"{shape}: times the rate of Map", ratio, TARGET_RATIO)
    report.finish()


if __name__ == "__main__":
    main()
