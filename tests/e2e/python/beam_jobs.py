"""Jobs that meet Beam Python's faults, for a process of their own: one with or without the package,
on any release of Beam. Saves what each gave, or its error, as JSON.

    beam_jobs.py ADDRESS FOLDER package|stock [JOB...]

They run on FnApiRunner, or with LOOPBACK workers on the job server at $JOB_ENDPOINT.
"""

import json
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from unittest import mock

import apache_beam as beam
import numpy as np
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, fn_runner
from apache_beam.runners.portability.portable_runner import PortableRunner
from apache_beam.runners.worker import data_plane
from apache_beam.transforms.external import SchemaAwareExternalTransform
from apache_beam.typehints.schemas import named_fields_to_schema, named_tuple_from_schema
from apache_beam.yaml.yaml_transform import expand_pipeline

import loopback.sitecustomize  # noqa: F401

LONG = "123456789012345678901234567890123456.78"
TINY, WIDE = "CAST(-1 AS TINYINT)", f"CAST('{LONG}' AS DECIMAL(38,2))"
PREFIX = "beam:schematransform:tiebeam"
JOBS = {}


def call(name, **options):
    identifier = name if ":" in name else f"{PREFIX}:{name}:v1"
    return SchemaAwareExternalTransform(identifier, sys.argv[1], **options)


def run(build, **options):
    """The text of each element of what `build` returns."""
    path = Path(sys.argv[2], "elements")
    path.write_text("")

    def save(element):
        with path.open("a") as file:
            print(element, file=file)

    if endpoint := os.environ.get("JOB_ENDPOINT"):
        options |= {"job_endpoint": endpoint, "environment_type": "LOOPBACK"}
    options = PipelineOptions([], auto_unique_labels=True, **options)
    with beam.Pipeline(PortableRunner() if endpoint else FnApiRunner(), options) as pipeline:
        build(pipeline) | "Save" >> beam.Map(save)
    return sorted(path.read_text().splitlines())


def job(function):
    JOBS[function.__name__] = function
    return function


def one(p, expression, label="One"):
    numbers = p | f"{label} row" >> call("generate_sequence", end=1)
    return numbers | label >> call("select", fields=[f"{expression} AS x"])


def as_text(rows):
    return rows | "Print" >> call("select", fields=["x::STRING AS x"]) | beam.Map(lambda r: r.x)


def crossings(name, expression):
    def into_python(p):
        return one(p, expression) | beam.Map(lambda row: row.x)

    def nested(p):
        rows = one(p, f"struct_pack(items := [{expression}])")
        return rows | beam.Map(lambda row: row.x.items[0])

    def through_python(p):
        return as_text(one(p, expression) | beam.WindowInto(beam.window.FixedWindows(1)))

    def flattened(p):
        return as_text((one(p, expression), one(p, expression, "Two")) | beam.Flatten())

    def between_our_steps(p):
        inputs = {"left": one(p, expression), "right": one(p, expression, "Two")}
        return as_text(inputs | call("join", on="x") | call("distinct"))

    def read_twice(p):
        rows = one(p, expression)
        return as_text({"left": rows, "right": rows | call("distinct")} | call("join", on="x"))

    for build in (into_python, nested, through_python, flattened, between_our_steps, read_twice):
        JOBS[f"{name} {build.__name__}"] = lambda build=build: run(build)
    return into_python


crossings("tinyint", TINY)
decimal_into_python = crossings("decimal", WIDE)


def in_a_worker_process():
    return run(decimal_into_python, direct_running_mode="multi_processing")


@job
def values_that_beam_keeps():
    fields = "struct_pack(a := CAST(127 AS TINYINT), b := CAST(1e19 AS DECIMAL(38,18)))"
    window = beam.WindowInto(beam.window.FixedWindows(1))
    return run(lambda p: as_text(one(p, fields) | window))


def from_python(name, hint, value):
    def build(p):
        row_type = named_tuple_from_schema(named_fields_to_schema([("x", hint)]))
        rows = p | beam.Impulse() | beam.Map(lambda _: row_type(value)).with_output_types(row_type)
        return as_text(rows)

    JOBS[f"from python {name}"] = lambda: run(build)


from_python("tinyint", Sequence[np.int8], [-128])
from_python("decimal", Mapping[str, Decimal], {"k": Decimal(LONG)})
from_python("round decimal", Decimal, Decimal("1E+3"))
from_python("nan", Decimal, Decimal("NaN"))
from_python("large tinyint", np.int8, 200)
from_python("large smallint", np.int16, 2**15)
from_python("large int", np.int32, 2**31)
from_python("fraction", int, 2.75)
from_python("whole numbers", Sequence[int], [2.0, np.int64(-3), True, -(2**63)])
from_python("quoted flag", bool, "false")
from_python("large float", np.float32, 1e300)


def from_yaml(name, steps):
    def build(p):
        spec = {
            "pipeline": {"type": "chain", "transforms": steps},
            "providers": [
                {
                    "type": "remote",
                    "config": {"address": sys.argv[1]},
                    "transforms": {n: f"{PREFIX}:{n}:v1" for n in ("read_csv", "aggregate")},
                }
            ],
        }
        return expand_pipeline(p, json.dumps(spec)) | beam.Map(tuple)

    JOBS[f"yaml {name}"] = lambda: run(build)


def read_csv(**options):
    path = Path(sys.argv[2], "in.csv")
    path.write_text("x,y,xy\na,b,9\na,c,9\na,c,-999\n")
    return {"type": "read_csv", "config": {"path": str(path), "columns": None} | options}


def count_by(keys):
    return {"type": "aggregate", "config": {"group_by": keys, "fields": "count(*) AS n"}}


def add_yaml_jobs():
    from_yaml("null value", [read_csv(columns="xy", null_values="-999")])
    from_yaml("one key", [read_csv(), count_by("xy")])
    from_yaml("two keys", [read_csv(), count_by(["x", "y"])])
    from_yaml("quoted flag", [read_csv(header="false")])
    from_yaml("fraction", [read_csv(skip_rows=1.5)])


def count_side_input(p, elements):
    return p | beam.Impulse() | beam.Map(lambda _, side: len(side), beam.pvalue.AsList(elements))


@job
def paused_side_input():
    return run(lambda p: count_side_input(p, p | call("generate_sequence", end=30, rate=20.0)))


@job
def paused_input_of_a_join():
    def build(p):
        left = p | "Left" >> call("generate_sequence", end=30)
        right = p | "Right" >> call("generate_sequence", end=30, rate=20.0)
        joined = {"left": left, "right": right} | call("join", on="value")
        return joined | call("aggregate", fields="count(*) AS n") | beam.Map(lambda row: row.n)

    return run(build)


@job
def side_input_from_timers():
    def build(p):
        numbers = p | call("generate_sequence", end=7)
        pairs = numbers | call("select", fields=["'k' AS key", "value"])
        return count_side_input(p, pairs | call("beam:schematransform:example:batch:v1", size=2))

    return run(build)


def with_a_slow_copy(build, dropped):
    """Forces a busy machine's schedule on the first input of several chunks. The runner copies one,
    the flush sends it, and the runner copies `dropped` more before the flush clears its buffer."""
    waiting, sent, copied, cleared = (threading.Event() for _ in range(4))
    send_input = fn_runner.BundleManager._send_input_to_worker
    enqueue = data_plane._GrpcDataChannel._enqueue_to_send
    timed_stream = data_plane.TimeBasedBufferingClosableOutputStream
    flush = timed_stream.flush

    def stalling_enqueue(channel, element):
        enqueue(channel, element)
        if isinstance(threading.current_thread(), data_plane.PeriodicThread) and waiting.is_set():
            sent.set()
            copied.wait(60)

    def observed_flush(stream):
        flush(stream)
        if copied.is_set():
            cleared.set()

    def slowly(chunks):
        yield chunks[0]
        waiting.set()
        is_flushing = sent.wait(1.2 if "tiebeam" in sys.modules else 60)
        yield from chunks[1 : 1 + dropped]
        copied.set()
        if is_flushing:
            cleared.wait(60)
        yield from chunks[1 + dropped :]

    def send_slowly(manager, bundle, step, data):
        chunks = list(data or ())
        is_remote = isinstance(manager._worker_handler.data_conn, data_plane._GrpcDataChannel)
        is_slow = is_remote and len(chunks) > 1 and not waiting.is_set()
        send_input(manager, bundle, step, slowly(chunks) if is_slow else chunks)

    with (
        mock.patch.object(data_plane._GrpcDataChannel, "_enqueue_to_send", stalling_enqueue),
        mock.patch.object(timed_stream, "flush", observed_flush),
        mock.patch.object(fn_runner.BundleManager, "_send_input_to_worker", send_slowly),
    ):
        counts = run(lambda p: count(build(p)))
    assert waiting.is_set(), "no input had several chunks"
    return counts


def count(rows):
    return rows | call("aggregate", fields="count(*) AS n") | beam.Map(lambda row: row.n)


def python_rows(p):
    numbers = p | beam.Impulse() | beam.FlatMap(lambda _: range(6000))
    return numbers | beam.Map(lambda _: beam.Row(text=str("x" * 4000)))


def our_rows(p):
    """One stage writes a chunk for each of a union's inputs, and a step of ours reads both.
    A stage with no step, as before a shuffle, would run in any of the job's environments."""
    numbers = p | call("generate_sequence", end=1500)
    return {"first": numbers, "second": numbers} | call("union")


JOBS["flush drops the middle"] = lambda: with_a_slow_copy(python_rows, dropped=1)
JOBS["flush drops the end"] = lambda: with_a_slow_copy(python_rows, dropped=99)
JOBS["flush drops the end of ours"] = lambda: with_a_slow_copy(our_rows, dropped=99)
JOBS["flush drops none of ours"] = lambda: with_a_slow_copy(our_rows, dropped=0)
JOBS["large input"] = lambda: run(lambda p: count(python_rows(p)))


def outcome(function):
    try:
        return function()
    except Exception as error:
        return f"{error} {error.__cause__}"


if __name__ == "__main__":
    if sys.argv[3] == "package":
        import tiebeam  # noqa: F401

        job(in_a_worker_process)
    add_yaml_jobs()
    outcomes = {name: outcome(JOBS[name]) for name in sys.argv[4:] or JOBS}
    outcomes["release"] = beam.__version__
    Path(sys.argv[2], "outcomes.json").write_text(json.dumps(outcomes, indent=1))
