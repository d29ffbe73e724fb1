"""JOB FOLDER: a job of the `shapes` benchmark as one Query, on FnApiRunner, with no options."""

import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import loopback.sitecustomize  # noqa: F401
import tiebeam
from bench.lib.answer import print_row
from bench.lib.shape_tables import QUERIES, tables_of


def main(job, folder):
    views = "".join(
        f"CREATE VIEW {name} AS FROM read_parquet($folder || '/{name}.parquet');\n"
        for name in tables_of(job)
    )
    parameters = {"folder": folder} if views else None
    with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
        pipeline | tiebeam.Query(views + QUERIES[job], parameters=parameters) | beam.Map(print_row)


if __name__ == "__main__":
    main(*sys.argv[1:])
