"""The join under skew and short of memory: task sizes, peak memory, and the cost of planning."""

import contextlib
import json
import logging
import re
import statistics
import sys
import tempfile
from pathlib import Path

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.csv

import loopback.sitecustomize  # noqa: F401
import support
import tiebeam
from bench.lib.memory import peak_bytes, watch_descendants
from bench.lib.race import adtech_folder, argument_parser, module_command, race
from bench.lib.task_plot import draw_tasks

PARTS = ("balance", "memory", "overhead")
TYPES = ("inner", "left", "right", "full", "semi", "anti")
WORKERS = (8, 64, 512)
PLOTTED_EXPONENT = 1.2
DEFAULT_ROWS = 20_000_000
MAX_OVERHEAD = 1.3


class TaskLog(logging.Handler):
    """Collects each task's input rows from the workers' debug lines."""

    def __init__(self):
        super().__init__()
        self.sizes = []

    def emit(self, record):
        self.sizes += map(int, re.findall(r"join task: (\d+) rows", record.getMessage()))


@contextlib.contextmanager
def task_log():
    root, log = logging.getLogger(), TaskLog()
    usual = root.handlers, root.level
    root.handlers = [log]
    root.setLevel(logging.DEBUG)
    try:
        yield log.sizes
    finally:
        root.handlers = usual[0]
        root.setLevel(usual[1])


def write_keys(path, keys):
    pyarrow.csv.write_csv(pa.table({"k": keys}), path)
    return path


def zipf_keys(rows, distinct, exponent):
    weights = np.arange(1, distinct + 1) ** -exponent
    return np.random.default_rng(1).choice(distinct, rows, p=weights / weights.sum())


def task_sizes(service, left, right, **options):
    def build(pipeline):
        paths = {"left": left, "right": right}
        sides = {
            side: pipeline | side >> service.transform("read_csv", path=path)
            for side, path in paths.items()
        }
        sides | service.transform("join", on=["k"], broadcast_threshold_bytes=0, **options)

    with task_log() as sizes:
        (tasks,) = support.Runner().run(build).distributions("join_task_rows")
    if (len(sizes), sum(sizes)) != (tasks.count, tasks.sum):
        sys.exit(f"the log has {len(sizes)} tasks, but the metric has {tasks.count}")
    return sizes


def imbalance(sizes):
    return max(sizes) / statistics.mean(sizes)


def finishing_rows(sizes, workers):
    """The busiest worker's rows, when each free worker takes the largest task that is left."""
    loads = [0] * workers
    for size in sorted(sizes, reverse=True):
        loads[loads.index(min(loads))] += size
    return max(loads)


def print_projection(service, skewed, even):
    print(f"\n| Projected time, Zipf {PLOTTED_EXPONENT} | shuffle | auto | Speed-up |")
    print("|---|--:|--:|--:|")
    for workers in WORKERS:
        shuffle, auto = (
            task_sizes(service, skewed, even, strategy=name, num_partitions=max(workers, 64))
            for name in ("shuffle", "auto")
        )
        slow, fast = (finishing_rows(sizes, workers) / sum(shuffle) for sizes in (shuffle, auto))
        print(f"| {workers} workers | {slow:.2%} | {fast:.2%} | {slow / fast:.1f} |")


def balance(args, folder):
    rows = args.rows // 10
    even = write_keys(folder / "even.csv", np.arange(rows // 10))
    print(f"\n{rows:,} Zipf keys joined to {rows // 10:,} distinct ones, in 64 partitions.")
    print("\n| Exponent | Hottest key | shuffle: largest / mean | auto: worst largest / mean |")
    print("|--:|--:|--:|--:|")
    missed, files = [], {}
    with support.serve(env={"TIEBEAM_LOG_LEVEL": "debug"}) as service:
        for exponent in (0.8, 1.0, PLOTTED_EXPONENT, 1.5, 2.0):
            keys = zipf_keys(rows, rows // 10, exponent)
            skewed = files[exponent] = write_keys(folder / f"zipf-{exponent}.csv", keys)
            shuffle = task_sizes(service, skewed, even, strategy="shuffle")
            autos = [
                task_sizes(service, *sides, type=join_type, num_partitions=64)
                for join_type in TYPES
                for sides in ((skewed, even), (even, skewed))
            ]
            worst = max(map(imbalance, autos))
            share = np.mean(keys == 0)
            print(f"| {exponent} | {share:.0%} | {imbalance(shuffle):.1f} | {worst:.2f} |")
            missed += [f"Zipf {exponent}: a task has {worst:.2f} times the mean"] * (worst > 2)
            if exponent == PLOTTED_EXPONENT and args.plot:
                args.plot.write_text(draw_tasks({"shuffle": shuffle, "auto": autos[0]}))
        print_projection(service, files[PLOTTED_EXPONENT], even)
    return missed


def measure_memory(rows, limit):
    """Joins two sides of `rows` rows, each of two numbers and 48 bytes of text, in one task."""
    fields = ["value AS k", "value % 1000 AS n", "lpad(CAST(value AS STRING), 47, '.') AS text"]
    totals = [
        "count(*) AS pairs",
        "sum(n + n_right) AS n",
        "sum(CAST(text = text_right AS INT)) AS same",
    ]

    def build(pipeline):
        def call(name, **options):
            return tiebeam.Transform(name, expansion_service=service.address, **options)

        side = pipeline | call("generate_sequence", end=rows) | call("select", fields=fields)
        options = {"num_partitions": 1, "broadcast_threshold_bytes": 0, "memory_limit_bytes": limit}
        joined = {"left": side, "right": side} | call("join", on="k", type="full", **options)
        return joined | call("aggregate", fields=totals) | beam.Map(tuple)

    with support.serve() as service, watch_descendants(service.process.pid) as samples:
        outcome = support.Runner().run(build)
        channels = peak_bytes(service.process.pid)
    if outcome.rows != [(rows, 2 * int((np.arange(rows) % 1000).sum()), rows)]:
        sys.exit(f"a wrong answer: {outcome.rows}")
    executor = max(peak for sample in samples for _, peak in sample)
    return executor, channels, outcome.counter("join_spilled_bytes")


def memory(args, _folder):
    rows = args.rows // 2
    side_bytes = rows * 64
    print(f"\nA full join in one task, with {side_bytes / 1e6:.0f} MB on each side.")
    print("\n| memory_limit_bytes | Bundle process | Connection process | Spilled |")
    print("|--:|--:|--:|--:|")
    for limit in (side_bytes // 10, side_bytes * 10):
        figures = limit, *measure_memory(rows, limit)
        print("| " + " | ".join(f"{figure / 1e6:.0f} MB" for figure in figures) + " |")
    return []


def overhead(args, _folder):
    """The reference join with no hot key."""
    folder = adtech_folder(args.cache, args.rows, hot=0.0)
    contenders = {
        "shuffle": {"strategy": "shuffle"},
        "auto": {},
        "auto, broadcasting off": {"broadcast_threshold_bytes": 0},
    }
    commands = {
        name: module_command("bench.peers.tiebeam_join_plans", folder, json.dumps(options))
        for name, options in contenders.items()
    }
    expected = json.loads((folder / "expected.json").read_text())["join"]
    medians = race("No skew", commands, expected, args.repeats)
    ratios = {name: seconds / medians["shuffle"] for name, seconds in medians.items()}
    return [
        f"{name} took {ratio:.2f} times as long as shuffle"
        for name, ratio in ratios.items()
        if ratio > MAX_OVERHEAD
    ]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=DEFAULT_ROWS, help="scales every input")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="which to run")
    parser.add_argument("--plot", type=Path, help="where to draw the task sizes, as SVG")
    args = parser.parse_args()
    parts = {"balance": balance, "memory": memory, "overhead": overhead}
    with tempfile.TemporaryDirectory() as folder:
        missed = [line for part in args.parts for line in parts[part](args, Path(folder))]
    if missed and args.rows >= DEFAULT_ROWS:
        sys.exit("Missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
