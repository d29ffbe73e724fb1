"""How the package has FnApiRunner send a bundle's input."""

import queue
import threading

from apache_beam.runners.worker.data_plane import SizeBasedBufferingClosableOutputStream

from tiebeam.large_inputs import PIECE_BYTES, FlushingStream, PiecewiseStream

SMALL = [bytes([i]) * (PIECE_BYTES // 8) for i in range(11)]
LARGE = b"x" * (PIECE_BYTES // 2)
BUFFERS = [*SMALL[:10], LARGE, LARGE, SMALL[10]]
PIECES = [b"".join(SMALL[:8]), b"".join(SMALL[8:10]), LARGE, LARGE, SMALL[10]]


def send(flush, close, on_failure=None):
    beams_own = SizeBasedBufferingClosableOutputStream(close, flush)
    stream = PiecewiseStream(beams_own, threading.Event(), on_failure)
    for buffer in BUFFERS:
        stream.write(buffer)
    stream.close()


def test_a_large_input_goes_in_pieces_without_holding_up_the_runner():
    messages = queue.Queue(maxsize=1)
    send(messages.put, messages.put)
    received = [messages.get(timeout=60) for _ in PIECES]
    assert received == PIECES


def test_an_input_that_cannot_be_sent_fails_the_bundle_and_is_never_ended(monkeypatch):
    events = queue.Queue()
    monkeypatch.setattr("threading.excepthook", lambda failure: events.put(failure.exc_type))

    def flush(_piece):
        raise MemoryError

    send(flush, lambda _piece: events.put("ended"), lambda: events.put("failed"))
    assert [events.get(timeout=60) for _ in range(2)] == ["failed", MemoryError]


def test_the_runners_own_worker_gets_pieces_too():
    messages = []
    stream = FlushingStream(SizeBasedBufferingClosableOutputStream(*[messages.append] * 2))
    for buffer in BUFFERS:
        stream.write(buffer)
    stream.close()
    assert messages == PIECES
    assert messages[2] is LARGE
