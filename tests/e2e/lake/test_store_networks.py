"""Stores behind a private authority or a proxy, and stores that are busy."""

import contextlib
import json
import os
import select
import socket
import socketserver
import ssl
import threading
import uuid

import pytest

import support
from e2e.lake.delta_helpers import add, commit, contents, metadata, protocol
from e2e.lake.relay import relayed
from e2e.lake.test_changing_objects import put_in_s3
from e2e.lake.test_objects import preview
from runners.stores import SECRET_KEY
from support.certificates import make_certificates

ROUTE_VARIABLES = {
    "ssl_cert_file",
    "ssl_cert_dir",
    "aws_ca_bundle",
    "https_proxy",
    "http_proxy",
    "no_proxy",
}


def environment(**variables):
    kept = {k: v for k, v in os.environ.items() if k.lower() not in ROUTE_VARIABLES}
    return kept | {name: str(value) for name, value in variables.items()}


def round_trip(effects, store, **run_options):
    """Commits twelve rows to a new Delta table, and counts them."""
    table = store.new_folder()
    words = ["sink=write_delta", "job=1 AS job", f"settings={json.dumps({'path': table})}"]
    words.append(f"storage_options={json.dumps(store.options)}")
    support.cli("run", "sequence_writer", *words, "--plugin", effects, **run_options)
    shown = preview(table, store.options, "--limit=0", transform="read_delta", **run_options)
    return len(shown.stdout.splitlines())


@pytest.fixture
def certificates(tmp_path):
    return make_certificates(tmp_path / "certificates")


@pytest.fixture
def secure_s3(s3, certificates):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates.server_cert, certificates.server_key)
    with relayed(s3, lambda _: None, tls) as pair:
        yield pair


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "AWS_CA_BUNDLE"])
def test_a_private_authority_is_trusted_for_every_request(
    effects, secure_s3, certificates, variable
):
    assert round_trip(effects, secure_s3[0], env=environment(**{variable: certificates.ca})) == 12


def test_an_unknown_authority_is_refused_with_the_remedy(secure_s3):
    store, requests = secure_s3
    message = preview(store.new_folder(), store.options, env=environment(), status=1).stderr
    assert "certificate" in message
    assert "AWS_CA_BUNDLE" in message
    assert not requests


class Tunnel(socketserver.StreamRequestHandler):
    """Answers CONNECT, but leads to one port of this machine whatever is asked for."""

    def handle(self):
        while self.rfile.readline().strip():
            pass
        with socket.create_connection(("127.0.0.1", self.server.port)) as store:
            self.server.sources.add(store.getsockname())
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {store: self.connection, self.connection: store}
            with contextlib.suppress(ConnectionError):
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)


@pytest.mark.parametrize("exempt", ["example.test", "example.test, 127.0.0.1"])
def test_every_request_takes_the_proxy_unless_the_host_is_exempt(
    effects, secure_s3, certificates, exempt
):
    store, requests = secure_s3
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.port, proxy.sources = int(store.options["endpoint"].rpartition(":")[2]), set()
        threading.Thread(target=proxy.serve_forever, args=[0.05]).start()
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        env = environment(HTTPS_PROXY=url, NO_PROXY=exempt, AWS_CA_BUNDLE=certificates.ca)
        try:
            assert round_trip(effects, store, env=env) == 12
        finally:
            proxy.shutdown()
    assert {each.source in proxy.sources for each in requests} == {"127" not in exempt}


def error(status, code, message="Try again."):
    return status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"


@pytest.mark.parametrize(
    ("method", "ending"), [("GET", ".parquet"), ("PUT", ".parquet"), ("PUT", ".json")]
)
@pytest.mark.parametrize(
    ("answer", "times"), [(error(503, "SlowDown"), 6), (error(400, "RequestTimeout"), 1)]
)
def test_a_busy_store_is_waited_for(effects, s3, method, ending, answer, times):
    refused = []

    def refuse(request):
        if request.method == method and request.target.endswith(ending) and len(refused) < times:
            refused.append(request)
            return answer
        return None

    with relayed(s3, refuse) as (store, _):
        assert round_trip(effects, store) == 12
    assert len(refused) == times


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("No &quot;a&quot; here", ': AccessDenied: No "a" here'),
        (f"Not {SECRET_KEY}", ": AccessDenied"),
    ],
)
def test_an_error_gives_the_stores_reason_but_no_secret(s3, text, shown):
    def refuse(request):
        return (403, "") if request.method == "HEAD" else error(403, "AccessDenied", text)

    with relayed(s3, refuse) as (store, _):
        message = preview(store.new_folder(), store.options, status=1).stderr
    assert message.strip().endswith(f"HTTP status 403{shown}")


def test_keys_that_xml_escapes_are_listed_as_they_are(s3):
    folder, names = s3.new_folder(), ["a&b <c>/d'\".txt", "e &amp; é+%41.txt"]
    for name in names:
        put_in_s3(s3, f"{folder}/{name}", b"x")
    lines = preview(folder, s3.options, "file_name_column=file").stdout.splitlines()
    assert sorted(json.loads(line)["file"] for line in lines) == [
        f"{folder}/{name}" for name in names
    ]


def test_a_time_is_found_among_in_commit_timestamps_in_few_requests(s3, tmp_path):
    dated = metadata(properties={"delta.enableInCommitTimestamps": "true"})
    start = [protocol(writer=["inCommitTimestamp"]), dated, add(tmp_path, [0])]
    later = {0: start, 3: [add(tmp_path, [3])]}
    for version in range(101):
        info = {"commitInfo": {"inCommitTimestamp": 1000 * (version + 1)}}
        commit(tmp_path, version, info, *later.get(version, []))
    checkpoint = tmp_path / f"_delta_log/{100:020}.checkpoint.{uuid.uuid4()}.json"
    checkpoint.write_text(
        "\n".join(map(json.dumps, [*start, {"checkpointMetadata": {"version": 100}}]))
    )
    table = s3.new_folder()
    for file, content in contents(tmp_path).items():
        put_in_s3(s3, f"{table}/{file.relative_to(tmp_path)}", content)

    with relayed(s3, lambda _: None) as (store, requests):
        for time, rows in {"03.999": 1, "04": 2}.items():
            requests.clear()
            shown = preview(
                table, store.options, f"timestamp=1970-01-01 00:00:{time}", transform="read_delta"
            )
            assert len(shown.stdout.splitlines()) == rows
            assert len(requests) < 80
        for transform, words in {"delta_detail": [], "delta_history": ["limit=1"]}.items():
            requests.clear()
            assert "00:01:41" in preview(table, store.options, *words, transform=transform).stdout
            assert len(requests) < 20
