"""An HTTP server that stands before a store, to watch its requests and to answer some itself."""

import contextlib
import dataclasses
import email.message
import http.client
import http.server
import threading
import urllib.parse


@dataclasses.dataclass
class Request:
    method: str
    target: str
    headers: email.message.Message
    body: bytes
    source: tuple = ()

    def query(self):
        return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.target).query))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        """As it was sent, so a chunked one keeps its framing."""
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces, size = [], None
        while size != 0:
            line = self.rfile.readline()
            size = int(line, 16)
            pieces += [line, self.rfile.read(size + 2)]
        return b"".join(pieces)

    def relay(self):
        request = Request(
            self.command, self.path, self.headers, self.read_body(), self.client_address
        )
        self.server.requests.append(request)
        if own := self.server.intercept(request):
            status, content = own[0], own[1].encode()
            headers = [("Content-Length", len(content))]
        else:
            status, headers, content = forward(self.server.store, request)
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(
                *(("Content-Length", len(content)) if value == "chunked" else (name, value))
            )
        self.end_headers()
        self.wfile.write(content)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 64


def forward(store, request):
    address = store.options["endpoint"].removeprefix("http://")
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        connection.request(request.method, request.target, request.body, dict(request.headers))
        answer = connection.getresponse()
        return answer.status, answer.getheaders(), answer.read()


def put_in_gcs(store, url, content):
    bucket, key = url.removeprefix("gs://").split("/", 1)
    target = f"/upload/storage/v1/b/{bucket}/o?uploadType=media&name={urllib.parse.quote(key)}"
    headers = {"Content-Type": "application/octet-stream"}
    assert forward(store, Request("POST", target, headers, content))[0] == 200


@contextlib.contextmanager
def relayed(store, intercept, tls=None):
    """Yields the store as it is reached through a relay, and a list of the requests so far.

    `intercept` takes each request, and returns (status, text) or else None to pass it on.
    """
    with Server(("127.0.0.1", 0), Handler) as server:
        server.store, server.intercept, server.requests = store, intercept, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        scheme = "https" if tls else "http"
        options = store.options | {"endpoint": f"{scheme}://127.0.0.1:{server.server_port}"}
        try:
            yield dataclasses.replace(store, options=options), server.requests
        finally:
            server.shutdown()


@contextlib.contextmanager
def keeping_generations(emulator):
    """Yields the GCS emulator behind a relay that enforces ifGenerationMatch=0 on uploads."""
    lock = threading.Lock()

    def create_if_absent(request):
        if request.query().get("ifGenerationMatch") != "0":
            return None
        objects = request.target.removeprefix("/upload").partition("?")[0]
        name = urllib.parse.quote(request.query()["name"], safe="")
        with lock:
            if forward(emulator, Request("GET", f"{objects}/{name}", {}, b""))[0] != 404:
                return 412, ""
            status, _, content = forward(emulator, request)
        return status, content.decode()

    with relayed(emulator, create_if_absent) as (store, _):
        yield store
