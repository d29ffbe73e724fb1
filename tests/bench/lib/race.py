"""Times programs against each other as whole processes, from start to checked answer."""

import argparse
import functools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CACHE = ROOT / ".cache" / "bench"
CORES = len(os.sched_getaffinity(0))


def argument_parser(description):
    """A parser with the flags that every benchmark takes."""

    class Formatter(argparse.ArgumentDefaultsHelpFormatter, argparse.RawDescriptionHelpFormatter):
        pass

    parser = argparse.ArgumentParser(description=description, formatter_class=Formatter)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each contender")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where inputs are kept")
    return parser


def adtech_folder(cache, events, hot=0.4):
    """The reference workload, generated once for each size."""
    folder = cache.absolute() / f"adtech-{events}-{hot}"
    if not (folder / "expected.json").exists():
        print(f"Generating {events:,} events in {folder}", file=sys.stderr)
        script = Path(__file__).with_name("adtech.py")
        subprocess.run([sys.executable, script, folder, str(events), f"--hot={hot}"], check=True)
    return folder


def adtech_answer(folder, job):
    return json.loads((folder / "expected.json").read_text())[job]


def module_command(module, *arguments):
    return [sys.executable, "-m", module, *map(str, arguments)]


def run_process(command, timeout_seconds=None):
    """The seconds that a command takes, and the rows that it prints as JSON, one a line."""
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("tests", "sdk-shims/python"))
    # Tiebeam starts its own service, with the default settings.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("TIEBEAM_ADDRESS", "TIEBEAM_CORES")
    }
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=output, stderr=log, env=environment | {"PYTHONPATH": paths}
        ) as process:
            try:
                status = process.wait(timeout_seconds)
            except subprocess.TimeoutExpired:
                raise SystemExit(f"{' '.join(command)} took over {timeout_seconds} s") from None
            finally:
                process.kill()
        seconds = time.perf_counter() - start
        output.seek(0)
        log.seek(0)
        if status:
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read()}")
        return seconds, [json.loads(line) for line in output]


def _same(found, wanted):
    """Exactly, but for the last digits of a floating-point number."""
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(_same, found, wanted))
    if isinstance(found, float) and isinstance(wanted, float):
        return math.isclose(found, wanted, rel_tol=1e-12)
    return found == wanted


def time_process(command, expected, timeout_seconds=None):
    """The seconds that a command takes to print the `expected` rows, in any order."""
    seconds, rows = run_process(command, timeout_seconds)
    found, wanted = sorted(rows, key=json.dumps), sorted(expected, key=json.dumps)
    if not _same(found, wanted):
        raise SystemExit(
            f"{' '.join(command)} gave a wrong answer: {len(found)} rows from {found[:3]}, "
            f"not {len(wanted)} from {wanted[:3]}"
        )
    return seconds


def take_turns(title, trials, repeats):
    """Call each named function `repeats[name]` times, in turn, and return their results."""
    results = {name: [] for name in trials}
    for turn in range(max(repeats.values())):
        for name, trial in trials.items():
            if turn < repeats[name]:
                start = time.perf_counter()
                results[name].append(trial())
                print(f"{title}: {name} took {time.perf_counter() - start:.2f} s", file=sys.stderr)
    return results


def print_table(title, samples, unit):
    """Print each name's figures, with ratios to the first name's, and return their medians."""
    medians = {name: statistics.median(figures) for name, figures in samples.items()}
    first = next(iter(medians))
    print(f"\n| {title} | Median | Range | Runs | Against {first} |\n|---|--:|--:|--:|--:|")
    for name, figures in samples.items():
        print(
            f"| {name} | {medians[name]:.2f} {unit} | {min(figures):.2f} to {max(figures):.2f} "
            f"| {len(figures)} | {medians[name] / medians[first]:.2f} |",
            flush=True,
        )
    return medians


def timed_trials(commands, expected):
    return {name: functools.partial(time_process, commands[name], expected) for name in commands}


def race(title, commands, expected, repeats):
    """Run the named commands in turn, print a table, and return each one's median seconds."""
    trials = timed_trials(commands, expected)
    return print_table(title, take_turns(title, trials, dict.fromkeys(trials, repeats)), "s")
