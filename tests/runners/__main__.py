"""`python -m runners NAME...` keeps runners up until it is interrupted, and prints each endpoint.

With --during, it keeps them up for one command instead, whose tests then share them.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys

from runners import NAMES, endpoint_variable, flink_cluster, job_server


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m runners", description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*NAMES, "flink-cluster"])
    parser.add_argument("--during", nargs=argparse.REMAINDER, metavar="COMMAND")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1 if arguments.during else 0))
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        endpoints = {}
        for name in arguments.names:
            if name == "flink-cluster":
                endpoints["flink"] = stack.enter_context(flink_cluster()).endpoint
            else:
                endpoints[name] = stack.enter_context(job_server(name))
        if arguments.during:
            shared = {endpoint_variable(name): endpoint for name, endpoint in endpoints.items()}
            return subprocess.run(arguments.during, env=os.environ | shared).returncode
        print(*endpoints.values(), sep="\n", flush=True)
        signal.pause()
    return 1 if arguments.during else 0


sys.exit(main())
