"""Freezes this checkout as the release that `tiebeam --version` names."""

import shutil
import sys

import loopback.sitecustomize  # noqa: F401
from compatibility import FOLDER, checksums, expansions, samples, surface
from support import ROOT, cli

release = FOLDER / cli("--version").stdout.split()[1]
if (release / "include").exists():
    sys.exit(f"{release.relative_to(ROOT)} is frozen already: raise the version first")

shutil.copytree(ROOT / "include", release / "include")
(release / "surface.txt").write_text("".join(f"{fact}\n" for fact in sorted(surface.facts())))
expansions.write_expansions(release / "expansions")
samples.write_table(release / "delta")
(release / "SHA256SUMS").write_text(checksums(release))
