"""A join on a Flink cluster whose shuffle is several times its task managers' heaps.

Flink gets blocks by value, and spills them. Two sides of --rows rows, whose values do not compress,
are joined with default options, after two of a quarter of that size.
"""

import os

import support
import tiebeam
from bench.lib.memory import peak_bytes
from bench.lib.race import argument_parser
from runners import flink_cluster
from runners.java import FAST_START
from runners.processes import STAY_LOCAL

HEAP_MB = 768
SETTINGS = {
    "taskmanager.memory.task.heap.size": f"{HEAP_MB - 128}m",
    "restart-strategy.type": "none",
}
NOISE = [f"sin(value + 0.{n}) AS x{n}" for n in range(5)]
ARE_SAME = " AND ".join(f"x{n} = x{n}_right" for n in range(len(NOISE)))


def shuffled_bytes(cluster, rows):
    def build(pipeline):
        sides = {
            side: pipeline
            | f"Count {side}" >> tiebeam.GenerateSequence(end=rows)
            | side >> tiebeam.Select(["value", *NOISE])
            for side in ("left", "right")
        }
        total = tiebeam.Aggregate(fields=f"count_if({ARE_SAME}) AS n")
        return sides | tiebeam.Join(on="value") | total

    with cluster.explaining_failures():
        outcome = support.Runner("flink", cluster.endpoint).run(build)
    if outcome.rows != [(rows,)]:
        raise SystemExit(f"the join gave {outcome.rows}, not {rows} rows")
    return outcome.counter("join_shuffled_bytes")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=60_000_000, help="of each side")
    args = parser.parse_args()

    os.environ.update(STAY_LOCAL)
    print(f"Two task managers, each with a heap of {HEAP_MB} MiB\n")
    print("| Rows a side | Shuffled, MB | Larger task manager's peak, MB |\n|--:|--:|--:|")
    with flink_cluster(settings=SETTINGS, jvm_flags=[*FAST_START, f"-Xmx{HEAP_MB}m"]) as cluster:
        for rows in (args.rows // 4, args.rows):
            shuffled = shuffled_bytes(cluster, rows)
            peak = max(peak_bytes(manager.popen.pid) for manager in cluster.task_managers)
            print(f"| {rows:,} | {shuffled / 1e6:.0f} | {peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    main()
