"""A second local user, for the tests of who gets in."""

import contextlib
import os
import subprocess
import sys

from support.machine import missing

NOBODY = 65534

# It imports first, since that user may not be able to read this Python's library.
_RELAY = """
import contextlib, encodings.idna, os, socket, sys, threading

user, target = int(sys.argv[1]), sys.argv[2]
os.setgroups([]), os.setgid(user), os.setuid(user)

def dial():
    if not target.startswith("unix:"):
        host, _, port = target.rpartition(":")
        return socket.create_connection((host.strip("[]"), int(port)))
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(target.removeprefix("unix:"))
    return connection

def copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)

with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    while True:
        ends = listener.accept()[0], dial()
        for way in (ends, ends[::-1]):
            threading.Thread(target=copy, args=way).start()
"""


def require_root():
    if os.geteuid() != 0:
        missing("only root can act as a second user")


@contextlib.contextmanager
def as_user(user, address):
    """Yields an address that leads to `address` through a process of `user`.

    So any client of this process can call as that user.
    """
    require_root()
    command = [sys.executable, "-I", "-S", "-c", _RELAY, str(user), address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as relay:
        try:
            yield f"127.0.0.1:{int(relay.stdout.readline())}"
        finally:
            relay.kill()
