"""Makes Python's direct runner send a bundle's input in pieces, while the bundle runs.

Left to itself, FnApiRunner first makes one message of it all, and copies that several times.
"""

import collections
import threading
from collections.abc import Callable, Iterator
from typing import Any

PIECE_BYTES = 1 << 20


def drained_if_abandoned(messages: Iterator[Any]) -> Iterator[Any]:
    """Drops the messages that a broken stream leaves. Beam cannot close while its queue is full."""
    try:
        for message in messages:  # noqa: UP028 (`yield from` would close them too.)
            yield message
    except GeneratorExit:
        threading.Thread(target=collections.deque, args=(messages, 0), daemon=True).start()
        raise


def _write(stream: Any, buffer: bytes) -> None:
    """Small buffers are joined into a piece. A large one goes as it is, which saves two copies."""
    is_large = len(buffer) >= PIECE_BYTES // 4
    if stream.size() >= (1 if is_large else PIECE_BYTES):
        stream.flush()
    if is_large:
        stream._flush_callback(buffer)
    else:
        stream.write(buffer)


class PiecewiseStream:
    """Stands in for one of Beam's output streams. Each write is of whole elements."""

    def __init__(self, stream: Any, ended: threading.Event, on_failure: Callable[[], None]) -> None:
        self._stream = stream
        self._job_ended = ended
        self._on_failure = on_failure
        self._buffers: list[bytes] = []

    def write(self, buffer: bytes) -> None:
        self._buffers.append(buffer)

    def close(self) -> None:
        if sum(map(len, self._buffers)) < PIECE_BYTES:
            self._send()
        else:
            # The runner asks for the bundle only after this call, and until then nothing reads.
            threading.Thread(target=self._send, daemon=True).start()

    def _send(self) -> None:
        try:
            for buffer in self._buffers:
                if self._job_ended.is_set():
                    return
                _write(self._stream, buffer)
            self._stream.close()
        except Exception:
            self._on_failure()
            raise


class FlushingStream:
    """The same for the runner's own in-process worker, which reads only once all is sent."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.close = stream.close

    def write(self, buffer: bytes) -> None:
        _write(self._stream, buffer)
