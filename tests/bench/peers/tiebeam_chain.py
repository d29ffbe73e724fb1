"""shim|stock JOINS FOLDER SERVICE JOB_SERVER FILE: a chain of joins, with no options.

`stock` uses Beam alone. FILE gets the seconds from the first expansion to the end of the job.
"""

import sys
import time
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.external import SchemaAwareExternalTransform

import loopback.sitecustomize  # noqa: F401
from bench.lib.answer import print_row


def caller(client, service):
    """A function from a transform's name and options to the transform."""
    if client == "stock":
        return lambda name, **options: SchemaAwareExternalTransform(
            f"beam:schematransform:tiebeam:{name}:v1", service, **options
        )
    import tiebeam

    return lambda name, **options: tiebeam.Transform(name, expansion_service=service, **options)


def print_path(row):
    """A join puts its key first, so the columns are taken by name."""
    print_row(getattr(row, f"k{n}") for n in range(len(row)))


def main(client, joins, folder, service, job_server, seconds_file):
    def read(n):
        return pipeline | f"read {n}" >> call("read_csv", path=f"{folder}/{n}.csv")

    call = caller(client, service)
    options = PipelineOptions(
        [], runner="PortableRunner", job_endpoint=job_server, environment_type="LOOPBACK"
    )
    start = time.perf_counter()
    with beam.Pipeline(options=options) as pipeline:
        rows = read(0)
        for n in range(1, int(joins) + 1):
            rows = {"left": rows, "right": read(n)} | f"join {n}" >> call("join", on=[f"k{n}"])
        rows | beam.Map(print_path)
    Path(seconds_file).write_text(str(time.perf_counter() - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
