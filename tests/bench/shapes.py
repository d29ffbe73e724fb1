"""Four jobs that shuffle much, in Tiebeam and DuckDB, and the runner's memory in a large join.

`star` joins a table to ten small ones, and `big_join` to one of half its size. `many_groups` has a
group for every two rows, and `count_distinct` counts two columns' values. `tiebeam` runs them
as plain transforms from Python, and `query` as one Query of DuckDB's SQL, both with no options.
Each contender is a whole process, less the time of its own empty job. `memory` joins two sides of
--rows rows, whose values do not compress.
"""

import functools
import tempfile
from pathlib import Path

from bench.lib.race import module_command, run_process, time_process
from bench.lib.report import Report, report_parser
from bench.lib.shape_tables import generate, tables_of

CONTENDERS = ("tiebeam", "query", "duckdb")
DEFAULT_ROWS = 20_000_000
TIMED_JOBS = ("star", "big_join", "many_groups", "count_distinct")
# The most that Tiebeam may take, as a multiple of DuckDB's time.
BEHIND_DUCKDB = {
    "tiebeam": {"star": 3, "big_join": 2, "many_groups": 1.5, "count_distinct": 2},
    "query": dict.fromkeys(TIMED_JOBS, 2),
}
JOBS = (*TIMED_JOBS, "memory")
MEMORY_OVER_EMPTY = 2


def command(contender, job, *arguments):
    return module_command(f"bench.peers.{contender}_shapes", job, *arguments)


def prepare(job, folder, rows):
    """Returns DuckDB's answer. Finding it also brings the files into memory for the first turn."""
    generate(folder, rows, tables_of(job))
    return run_process(command("duckdb", job, folder))[1]


def race(report, args, job, folder):
    commands = {name: command(name, job, folder) for name in args.only}
    return report.race(job, commands, prepare(job, folder, args.rows))


def runner_megabytes(job, folder, expected):
    with tempfile.NamedTemporaryFile("r") as peak:
        time_process(command("tiebeam", job, folder, peak.name), expected)
        return int(peak.read()) / 1e6


def measure_memory(report, args, folder):
    trials = {
        job: functools.partial(runner_megabytes, job, folder, prepare(job, folder, args.rows))
        for job in ("empty", "wide_join")
    }
    title = "The runner's peak memory"
    medians = report.add(title, report.take_turns(title, trials), "MB")
    ratio = medians["wide_join"] / medians["empty"]
    report.at_most("memory: times an empty job's", ratio, MEMORY_OVER_EMPTY)


def main():
    parser = report_parser(__doc__, CONTENDERS)
    parser.add_argument("--rows", type=int, default=DEFAULT_ROWS, help="of the largest tables")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="which to run")
    parser.add_argument("--folder", type=Path, help="holds the tables, in place of one in --cache")
    args = parser.parse_args()

    folder = (args.folder or args.cache / f"shapes-{args.rows}").absolute()
    is_full_size = args.rows >= DEFAULT_ROWS
    report = Report(args, f"{args.rows:,} rows", is_full_size=is_full_size, packages=["duckdb"])
    timed = [job for job in args.jobs if job in TIMED_JOBS]
    start_up = race(report, args, "empty", folder) if timed else {}
    for job in timed:
        medians = race(report, args, job, folder)
        work = {name: medians[name] - start_up[name] for name in medians}
        for name, limits in BEHIND_DUCKDB.items():
            if {name, "duckdb"} <= work.keys() and (is_full_size or min(work.values()) > 0):
                measure = f"{job}, {name}: times duckdb's time, less start-up"
                report.at_most(measure, work[name] / work["duckdb"], limits[job])
    if "memory" in args.jobs and "tiebeam" in args.only:
        measure_memory(report, args, folder)
    report.finish()


if __name__ == "__main__":
    main()
