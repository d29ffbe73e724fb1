"""A service whose disk soon fills."""

import contextlib
import dataclasses
import shutil
from pathlib import Path

import support

DISK_BYTES = 256 << 10
FITS, TOO_MANY = 100, 40_000
NOISE = ["value", "CAST(sin(value) AS STRING) AS text"]


@dataclasses.dataclass
class Disk:
    """A small file system that is `path` to the service, and `seen` to us."""

    service: support.Server
    path: Path
    seen: Path

    def free_bytes(self):
        return shutil.disk_usage(self.seen).free

    def rows(self, pipeline, count, fields=NOISE, label="Rows"):
        sequence = self.service.transform("generate_sequence", start=0, end=count)
        select = self.service.transform("select", fields=fields)
        return pipeline | f"Count{label}" >> sequence | label >> select

    def write(self, runner, count, sink, **options):
        runner.run(lambda p: self.rows(p, count) | self.service.transform(sink, **options))


@contextlib.contextmanager
def small_disk(path, *arguments):
    """It is also the TMPDIR of a service, which gets the `arguments`."""
    mount = f'mount -t tmpfs -o size={DISK_BYTES} small "$0" && exec "$@"'
    under = [*support.unshared("--mount"), "sh", "-c", mount, path]
    with support.serve(*arguments, under=under, env={"TMPDIR": path}) as service:
        yield Disk(service, path, Path(f"/proc/{service.process.pid}/root{path}"))
