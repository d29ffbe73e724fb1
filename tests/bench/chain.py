"""A chain of joins of ten rows on Flink and Spark, over a single join: the cost of stages alone.

Each join adds a table, on a column that the last one brought. The client is Python, with the
tiebeam package (`shim`) or without (`stock`), which has no size estimates. The time runs from the
first expansion to the end of the job, on a job server that has already run a chain. The stock
client's chain, and a longer one from the shim, need only finish.
"""

import functools
import os
import random
import tempfile
from pathlib import Path

import runners
import support
from bench.lib.race import module_command, time_process
from bench.lib.report import Report, java_version, report_parser
from runners.processes import STAY_LOCAL

CONTENDERS = ("shim", "stock")
ROWS = 10
DEFAULT_JOINS = 12
DEFAULT_LONGEST = 25
WARM_UP_JOINS = 2
OVER_ONE_JOIN = 4


def write_tables(folder, count):
    """Table N maps kN to kN+1. Returns the values that each row passes through."""
    paths = [[key] for key in range(ROWS)]
    for n in range(count):
        following = random.Random(n).sample(range(ROWS), ROWS)
        lines = [f"k{n},k{n + 1}", *(f"{key},{value}" for key, value in enumerate(following))]
        (folder / f"{n}.csv").write_text("\n".join(lines) + "\n")
        for path in paths:
            path.append(following[path[-1]])
    return paths


def job_seconds(folder, service, job_server, timeout_seconds, client, joins):
    expected, file = write_tables(folder, joins + 1), folder / "seconds"
    arguments = client, joins, folder, service, job_server, file
    time_process(module_command("bench.peers.tiebeam_chain", *arguments), expected, timeout_seconds)
    return float(file.read_text())


def measure(report, args, runner, run):
    for client in args.only:
        run(client, WARM_UP_JOINS)
    for client in args.only:
        title, one, many = f"{client} on {runner}", "1 join", f"{args.joins} joins"
        trials = {
            one: functools.partial(run, client, 1),
            many: functools.partial(run, client, args.joins),
        }
        medians = report.add(title, report.take_turns(title, trials), "s")
        if client == "shim":
            report.at_most(f"{title}: {many} over one", medians[many] / medians[one], OVER_ONE_JOIN)
            longest = {client: [run(client, args.longest)]}
            report.add(f"{args.longest} joins on {runner}", longest, "s")


def main():
    parser = report_parser(__doc__, CONTENDERS)
    parser.add_argument("--joins", type=int, default=DEFAULT_JOINS, help="in the timed chain")
    parser.add_argument("--longest", type=int, default=DEFAULT_LONGEST, help="joins, run once")
    parser.add_argument(
        "--runners", nargs="+", choices=runners.NAMES, default=["flink", "spark"], help="to run on"
    )
    parser.add_argument("--timeout-seconds", type=int, default=900, help="for each job")
    args = parser.parse_args()

    os.environ.update(STAY_LOCAL)
    report = Report(
        args,
        f"{args.joins} and {args.longest} joins of {ROWS} rows",
        is_full_size=args.joins >= DEFAULT_JOINS,
        versions={} if args.runners == ["prism"] else {"java": java_version()},
    )
    with tempfile.TemporaryDirectory() as folder, support.serve() as service:
        for runner in args.runners:
            with runners.job_server(runner) as endpoint:
                fixed = Path(folder), service.address, endpoint, args.timeout_seconds
                measure(report, args, runner, functools.partial(job_seconds, *fixed))
    report.finish()


if __name__ == "__main__":
    main()
