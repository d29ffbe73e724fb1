"""The fenced blocks of README.md and docs/. docs/testing.md explains the comments above them."""

import contextlib
import dataclasses
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from support.machine import ROOT, python_path

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(
    r"^(?: *<!-- (?P<check>\w+)(?:: (?P<subject>\S+))? -->\n)?"
    r" *(?P<fence>```+|~~~+)(?P<language>.*)\n(?P<code>(?s:.*?))^ *(?P=fence)$",
    re.MULTILINE,
)


def reader_environment():
    """Python can import only what is installed, and what keeps Beam's servers on loopback."""
    return os.environ | {"PYTHONPATH": python_path()}


@dataclasses.dataclass(frozen=True)
class Block:
    """`check` and `subject` are the two parts of its comment, if it has them."""

    page: str
    line: int
    language: str
    code: str
    check: str | None
    subject: str | None
    output: str | None = None

    def __str__(self):
        return f"{self.page}:{self.line}"

    def replace(self, old, new):
        """Puts a test's own address or path in place of the page's, which must be there."""
        assert old in self.code, f"{self} no longer has {old}"
        return dataclasses.replace(self, code=self.code.replace(old, str(new)))

    def _python_command(self):
        assert self.language == "python", f"{self} is in a language that cannot be run"
        Path("example.py").write_text(self.code)
        return [sys.executable, "example.py"]

    @contextlib.contextmanager
    def running(self, *arguments):
        """For a Python program that has no end. It is interrupted, as by its reader."""
        command = [*self._python_command(), *arguments]
        with subprocess.Popen(command, env=reader_environment()) as program:
            try:
                yield program
            finally:
                program.send_signal(signal.SIGINT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    program.wait(10)
                program.kill()

    def run(self):
        """Runs it in the current folder, and checks any output shown. Returns what it printed."""
        if self.language == "console":
            steps = re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", self.code, re.MULTILINE)
            assert steps, f"{self} has no command"
            return "".join(self._run_shell(command, shown) for command, shown in steps)
        if self.language == "sh":
            return self._run_shell(self.code, self.output)
        return self._run(self._python_command(), self.output)

    def _run_shell(self, script, shown):
        return self._run(["bash", "-e", "-o", "pipefail", "-c", script], shown)

    def _run(self, command, shown):
        done = subprocess.run(command, env=reader_environment(), capture_output=True, text=True)
        if done.returncode and shown and shown.startswith("tiebeam: "):  # The page shows an error.
            return self._compare(done.stderr, shown)
        assert done.returncode == 0, f"{self} failed:\n{done.stdout}{done.stderr[-6000:]}"
        return self._compare(done.stdout, shown)

    def _compare(self, printed, shown):
        if shown is not None:
            same = sorted(printed.splitlines()) == sorted(shown.splitlines())
            assert same, f"{self} shows:\n{shown}but prints:\n{printed}"
        return printed


def parse(page, text):
    """A page's blocks. One that is marked `output` becomes a part of the one before it."""
    found = []
    for match in FENCED.finditer(text):
        if match["check"] == "output" and found and found[-1].check in ("run", "test"):
            found[-1] = dataclasses.replace(found[-1], output=match["code"])
        else:
            line = text.count("\n", 0, match.start("code"))
            found.append(Block(page, line, *match.group("language", "code", "check", "subject")))
    return found


BLOCKS = [b for page in PAGES for b in parse(str(page.relative_to(ROOT)), page.read_text())]


def marked(check):
    """The blocks whose comment begins with `check`; for None, those that have no comment."""
    return [block for block in BLOCKS if block.check == check]
