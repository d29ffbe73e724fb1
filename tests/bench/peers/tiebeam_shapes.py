"""JOB FOLDER [FILE]: a job of the `shapes` benchmark in Tiebeam, on FnApiRunner, with no options.

FILE gets the peak memory of this process, which is the runner's, in bytes.
"""

import os
import sys
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import loopback.sitecustomize  # noqa: F401
import tiebeam
from bench.lib.answer import print_row
from bench.lib.memory import peak_bytes
from bench.lib.shape_tables import CHECKSUM, DIMENSIONS, SCORE


def total_of_groups(rows, key, value):
    groups = rows | "groups" >> tiebeam.Aggregate(group_by=key, fields=f"sum({value}) AS n")
    return groups | "total" >> tiebeam.Aggregate(fields=["count(*) AS a", "sum(n) AS b"])


def empty(pipeline, _read):
    return pipeline | tiebeam.GenerateSequence(end=1) | tiebeam.Aggregate(fields="count(*) AS a")


def star(_pipeline, read):
    rows = read("facts")
    for name in DIMENSIONS:
        rows = {"left": rows, "right": read(name)} | f"join {name}" >> tiebeam.Join(on=f"{name}_id")
    return total_of_groups(rows, "d0_score", SCORE)


def big_join(_pipeline, read):
    rows = {"left": read("facts"), "right": read("owners")} | tiebeam.Join(on="owner")
    return total_of_groups(rows, "team", "amount")


def many_groups(_pipeline, read):
    return total_of_groups(read("facts"), "owner", "amount")


def count_distinct(_pipeline, read):
    fields = ["count(DISTINCT owner) AS a", "count(DISTINCT visitor) AS b"]
    return read("facts") | tiebeam.Aggregate(fields=fields)


def wide_join(_pipeline, read):
    return (
        {"left": read("links"), "right": read("links", "targets")}
        | tiebeam.Join(left_on="target", right_on="id")
        | tiebeam.Aggregate(fields=["count(*) AS a", f"sum({CHECKSUM}) AS b"])
    )


JOBS = {
    job.__name__: job for job in (empty, star, big_join, many_groups, count_distinct, wide_join)
}


def main(job, folder, peak_file=None):
    def read(table, label=None):
        return pipeline | (label or table) >> tiebeam.ReadParquet(f"{folder}/{table}.parquet")

    with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
        JOBS[job](pipeline, read) | beam.Map(print_row)
    if peak_file:
        Path(peak_file).write_text(str(peak_bytes(os.getpid())))


if __name__ == "__main__":
    main(*sys.argv[1:])
