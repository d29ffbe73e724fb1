"""Builds the wheel that carries its native libraries. `./dev wheel` runs this."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONNECTORS = (
    "sql.so",
    "kafka.so",
    "lake.so",
    "arrow/adapter.so",
    "query.so",
    "duckdb/libduckdb.so",
)


def run_module(*arguments: str | Path) -> None:
    # auditwheel looks for patchelf on PATH.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, "-m", *arguments]
    if subprocess.run(command, env=os.environ | {"PATH": path}, stdout=sys.stderr).returncode:
        sys.exit(f"{arguments[0]} failed, so there is no wheel")


def only_entry(folder: Path) -> Path:
    (entry,) = folder.iterdir()
    return entry


def require_connectors(tree: Path) -> None:
    """A build leaves out a connector whose libraries are missing, but this wheel has them all."""
    absent = [name for name in CONNECTORS if not (tree / "tiebeam/lib/tiebeam" / name).exists()]
    if absent:
        sys.exit(f"the build left out {', '.join(absent)}: see docs/install.md")


def dpkg_query(*arguments: str) -> str:
    """Fails, and names it, if a file is in no package."""
    return subprocess.check_output(["dpkg-query", *arguments], text=True)


def add_licences(tree: Path) -> None:
    """Copies the terms of each system package that auditwheel took a library from."""
    # By name alone, since dpkg knows some under /lib and others under /usr/lib.
    copies = (tree / "tiebeam.libs").iterdir()
    originals = [re.sub(r"-[0-9a-f]{8}\.", ".", copy.name) for copy in copies]
    owners = dpkg_query("--search", *(f"*/{name}" for name in originals))
    packages = sorted({line.partition(":")[0] for line in owners.splitlines()})

    folder = next(tree.glob("*.dist-info")) / "licenses/bundled"
    # Debian's copyright files point here for the full texts.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt")
    line = "${Package}: built from ${source:Package} ${source:Version}\n"
    (folder / "SOURCES").write_text(dpkg_query("--show", f"--showformat={line}", *packages))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev wheel", description="Builds a portable wheel.")
    parser.add_argument("source", nargs="?", default=ROOT, help="as for pip; default: the checkout")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="default: dist/")
    args = parser.parse_args()
    if not shutil.which("dpkg"):
        sys.exit("build the wheel on Debian or Ubuntu, whose packages give its libraries' licences")

    with tempfile.TemporaryDirectory() as scratch:
        plain, repaired, unpacked = (Path(scratch, n) for n in ("plain", "repaired", "unpacked"))
        run_module("pip", "wheel", "--no-deps", "--wheel-dir", plain, args.source)
        uncompressed = "--zip-compression-level=0"
        run_module("auditwheel", "repair", uncompressed, "--wheel-dir", repaired, only_entry(plain))
        run_module("wheel", "unpack", "--dest", unpacked, only_entry(repaired))
        tree = only_entry(unpacked)
        require_connectors(tree)
        add_licences(tree)
        args.output.mkdir(parents=True, exist_ok=True)
        run_module("wheel", "pack", "--dest-dir", args.output, tree)


if __name__ == "__main__":
    main()
