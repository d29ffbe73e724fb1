import json
import time
import typing
import uuid

import support


def settings(options):
    return [
        f"{name}={json.dumps(value) if isinstance(value, bool) else value}"
        for name, value in options.items()
    ]


def new_name():
    return f"t{uuid.uuid4().hex}"


def eventually(probe):
    deadline = time.monotonic() + 60
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def in_ranges(database):
    """The options that let anything be read in several ranges."""
    return {"snapshot": database.kind == "postgres", "deterministic": True}


def write(runner, service, database, rows, pipeline_options=None, **options):
    """Writes pairs of k and v."""

    def build(p):
        typed = support.typed_rows(p, {"k": typing.Optional[int], "v": str}, rows)
        return typed | "write_sql" >> service.transform("write_sql", url=database.url, **options)

    return runner.run(build, **pipeline_options or {})


def preview(database, **options):
    """The rows of read_sql, as lists of JSON values. Numbers with a fraction stay text."""
    flags = ["--limit=0", "--format=jsonl", f"url={database.url}", *settings(options)]
    lines = support.cli("preview", "read_sql", *flags).stdout.splitlines()
    return [list(json.loads(line, parse_float=str).values()) for line in lines]


def refusal(url, **options):
    flags = ["--limit=0", f"url={url}", *settings(options)]
    return support.cli("preview", "read_sql", *flags, status=1).stderr


def read(runner, service, database, **options):
    """The rows, and the distribution of the partitions' sizes."""
    outcome = runner.run(lambda p: p | service.transform("read_sql", url=database.url, **options))
    [sizes] = outcome.distributions("sql_partition_rows")
    assert outcome.counter("rows_read") == sizes.sum == len(outcome.rows)
    return outcome.rows, sizes
