"""JOB FOLDER: the reference jobs in Tiebeam, on FnApiRunner with default options."""

import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import loopback.sitecustomize  # noqa: F401
import tiebeam
from bench.lib.answer import print_row
from bench.lib.schemas import schema

TOTALS = ["count(*) AS events", "sum(cost_micros) AS cost"]


def read(pipeline, folder, table):
    path = f"{folder}/{table}.csv"
    return pipeline | table >> tiebeam.ReadCsv(path, schema=schema(table))


def scan(pipeline, folder):
    return (
        read(pipeline, folder, "events")
        | tiebeam.Filter("clicked AND cost_micros > 1000")
        | tiebeam.Aggregate(group_by="country", fields=TOTALS)
    )


def join(pipeline, folder, **options):
    events = read(pipeline, folder, "events")
    campaigns = read(pipeline, folder, "campaigns")
    return (
        {"left": events, "right": campaigns}
        | tiebeam.Join(on="campaign_id", **options)
        | tiebeam.Aggregate(group_by="org_id", fields=TOTALS)
    )


JOBS = {"scan": scan, "join": join}


def main(job, folder):
    with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
        JOBS[job](pipeline, folder) | beam.Map(print_row)


if __name__ == "__main__":
    main(*sys.argv[1:])
