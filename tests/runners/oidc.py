"""An OAuth 2 token endpoint on loopback, for the client credentials grant of RFC 6749."""

import base64
import contextlib
import http.server
import json
import ssl
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from runners.processes import LOOPBACK, output_of

AUDIENCE = "kafka"
ISSUER = "tiebeam-tests"
_HEADER = {"alg": "RS256", "kid": "only"}


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def key_set(key: Path) -> str:
    """The JWKS with which to check the tokens that an RSA key signs."""
    modulus = output_of("openssl", "rsa", "-in", key, "-noout", "-modulus").partition("=")[2]
    public = {"kty": "RSA", "n": _base64url(bytes.fromhex(modulus)), "e": "AQAB"}
    return json.dumps({"keys": [_HEADER | public]})


def _token(key: Path, subject: str, audience: str) -> str:
    now = int(time.time())
    claims = {"sub": subject, "aud": audience, "iss": ISSUER, "iat": now, "exp": now + 3600}
    payload = json.dumps(claims)
    # librdkafka 2.16 leaves a payload of 3n bytes unterminated. It parses right, but its strlen
    # runs past the end, which AddressSanitizer reports.
    if len(payload) % 3 == 0:
        payload += " "
    signed = ".".join(_base64url(part.encode()) for part in (json.dumps(_HEADER), payload))
    sign = ["openssl", "dgst", "-sha256", "-sign", str(key)]
    return f"{signed}.{_base64url(subprocess.check_output(sign, input=signed.encode()))}"


@contextlib.contextmanager
def token_endpoint(
    certificate: Path, key: Path, client: str, secret: str, audience: str = AUDIENCE
) -> Iterator[str]:
    """Yields its https URL. `key` is the certificate's, and also signs the tokens."""
    login = f"Basic {base64.b64encode(f'{client}:{secret}'.encode()).decode()}"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["Authorization"] == login:
                status, answer = 200, {"access_token": _token(key, client, audience)}
            else:
                status, answer = 401, {"error": "invalid_client"}
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with http.server.ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"https://{LOOPBACK}:{server.server_port}/token"
        finally:
            server.shutdown()
