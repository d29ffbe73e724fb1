"""Real database servers on loopback, each with one user who has a password."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psycopg

from runners.processes import (
    LOOPBACK,
    free_port,
    from_conda_forge,
    output_of,
    running,
    scratch_folder,
)

USER = "tiebeam"
PASSWORD = "s3cr3t-pass"


def postgres_programs() -> Path | None:
    """Debian keeps the server's programs off PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


def mariadb_program() -> str | None:
    return shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")


def mysql_program() -> Path | None:
    """Oracle's server, which Debian does not have."""
    prefix = from_conda_forge("mysql-server", "8.4")
    return prefix and prefix / "bin/mysqld"


def _unprivileged(folder: Path) -> list[str]:
    """The start of a command for a server that refuses to run as root."""
    if os.geteuid() != 0:
        return []
    shutil.chown(folder, "nobody")
    return ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--pdeathsig=KILL"]


def _accepts(url: str) -> bool:
    with contextlib.suppress(psycopg.OperationalError), psycopg.connect(url):
        return True
    return False


@contextlib.contextmanager
def postgres(programs: Path) -> Iterator[str]:
    """Yields the URL."""
    with scratch_folder() as folder:
        (folder / "password").write_text(PASSWORD)
        as_user = _unprivileged(folder)
        initdb = [
            "--auth=scram-sha-256",
            "--pwfile=password",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
        ]
        subprocess.run(
            [*as_user, programs / "initdb", "--no-sync", f"--username={USER}", *initdb, "data"],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        port = free_port()
        flags = ["-D", "data", "-F", "-h", LOOPBACK, "-p", str(port), "-k", ""]
        # A zone with summer time, to show that no value depends on the server's.
        flags += ["-c", "timezone=America/New_York"]
        url = f"postgresql://{USER}:{PASSWORD}@{LOOPBACK}:{port}/postgres"
        with running("postgres", [*as_user, programs / "postgres", *flags], folder) as server:
            server.wait_until(lambda: _accepts(url))
            yield url
            server.popen.send_signal(signal.SIGQUIT)  # This also ends its other processes.
            server.popen.wait()


@contextlib.contextmanager
def mariadb(program: str) -> Iterator[str]:
    """Yields the URL."""
    with scratch_folder() as folder:
        as_user = _unprivileged(folder)
        flags = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=16M"]
        subprocess.run(
            [*as_user, "mariadb-install-db", *flags, "--skip-test-db", "--force"],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        (folder / "init.sql").write_text(
            f"CREATE DATABASE tests CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON *.* TO '{USER}'@'{LOOPBACK}' IDENTIFIED BY '{PASSWORD}'"
            " WITH GRANT OPTION;\n"
            f"GRANT ALL ON *.* TO '{USER}'@'localhost' IDENTIFIED BY '{PASSWORD}';\n"
        )
        port = free_port()
        flags += [f"--bind-address={LOOPBACK}", f"--port={port}", f"--socket={folder}/socket"]
        flags += [f"--init-file={folder}/init.sql", "--skip-name-resolve"]
        flags += ["--default-time-zone=-05:00", "--innodb-flush-log-at-trx-commit=0"]
        with running("mariadb", [*as_user, program, *flags], folder) as server:
            server.wait_until(lambda: "ready for connections" in server.log.read_text())
            yield f"mysql://{USER}:{PASSWORD}@{LOOPBACK}:{port}/tests"


@contextlib.contextmanager
def mysql(program: Path) -> Iterator[str]:
    """Yields the URL. The server makes its own certificate, and takes only TLS connections."""
    with scratch_folder() as folder:
        flags = ["--no-defaults", f"--datadir={folder}/data", "--innodb-redo-log-capacity=16M"]
        flags += ["--user=root"] if os.geteuid() == 0 else []
        flags += ["--skip-log-bin", "--performance-schema=OFF", "--innodb-doublewrite=OFF"]
        output_of(program, *flags, "--initialize-insecure")
        (folder / "init.sql").write_text(
            "CREATE DATABASE tests;\n"
            f"CREATE USER '{USER}'@'{LOOPBACK}' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO '{USER}'@'{LOOPBACK}' WITH GRANT OPTION;\n"
        )
        port = free_port()
        flags += [f"--bind-address={LOOPBACK}", f"--port={port}", f"--socket={folder}/socket"]
        flags += [f"--init-file={folder}/init.sql", "--skip-name-resolve", "--mysqlx=OFF"]
        flags += ["--default-time-zone=-05:00", "--innodb-flush-log-at-trx-commit=0"]
        flags += ["--require-secure-transport=ON"]
        with running("mysql", [program, *flags], folder) as server:
            server.wait_until(lambda: "ready for connections" in server.log.read_text())
            yield f"mysql://{USER}:{PASSWORD}@{LOOPBACK}:{port}/tests"
