"""Collecting what sanitizers report. Nobody sees an executor's exit status, so files tell."""

import dataclasses
import re
import subprocess
from pathlib import Path

import pytest

from support.machine import binary

_GRPC_LIBRARY = re.compile(r"^\s*(lib(?:grpc|gpr|upb|absl_|stdc\+\+)\S*) =>", re.MULTILINE)
_ADDRESS_OPTIONS = (
    "detect_leaks=1",
    "handle_abort=1",
    "verify_asan_link_order=0",  # Some tests preload a library.
    # GCC 12's leak check can misread the thread-local storage of a loaded library, and crash.
    "intercept_tls_get_addr=0",
)
# Printed at the first swapcontext, even though `query` tells the sanitizer of each switch.
_FIBER_NOTICE = re.compile(r"==\d+==WARNING: ASan doesn't fully support makecontext[^\n]*\s*")
_CRASH = re.compile(r"ERROR: \w+Sanitizer: (SEGV|ABRT|stack-overflow) ")


def _thread_suppressions():
    """gRPC is not instrumented, so ThreadSanitizer sees its calls to memcpy and free but not the
    futexes that order them. These rules ignore only the calls that its libraries make themselves.
    None matches a stack, so a race between two accesses in Tiebeam's code is always reported.
    """
    linked = subprocess.run(["ldd", binary()], capture_output=True, text=True).stdout
    return "".join(f"called_from_lib:{name}\n" for name in _GRPC_LIBRARY.findall(linked))


@dataclasses.dataclass
class Reports:
    """A folder with a file for each process that has reported something."""

    folder: Path

    def environment(self):
        """Variables that send reports here. A program with no sanitizer ignores them."""
        log = f"log_path='{self.folder}/report'"
        suppressions = self.folder / "suppressions"
        suppressions.write_text(_thread_suppressions())
        return {
            "ASAN_OPTIONS": f"{log} {' '.join(_ADDRESS_OPTIONS)}",
            # GCC's UBSan prints to standard error regardless, but ASan then reports the abort.
            "UBSAN_OPTIONS": f"{log} abort_on_error=1",
            # A process that gives up on a stuck plugin or call joins no thread, on purpose.
            "TSAN_OPTIONS": f"{log} suppressions='{suppressions}' report_thread_leaks=0 "
            "atexit_sleep_ms=0",
        }

    def take(self):
        """The reports since the last call."""
        files = sorted(self.folder.glob("report.*"))
        texts = [file.read_text(errors="replace") for file in files]
        for file in files:
            file.unlink()
        return [text for text in texts if not _FIBER_NOTICE.fullmatch(text)]

    def require_none(self, allow_crashes=False):
        found = [text for text in self.take() if not (allow_crashes and _CRASH.search(text))]
        if found:
            pytest.fail("a sanitizer reported:\n" + "\n".join(found), pytrace=False)
