"""A real Apache Kafka broker on loopback, in KRaft mode."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from runners import oidc
from runners.java import java
from runners.processes import LOOPBACK, free_port, running, scratch_folder

USER = "tiebeam"
PASSWORD = "s3cr3t-pass"
SCRAM_MECHANISMS = ("SCRAM-SHA-256", "SCRAM-SHA-512")

_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT",
    "log.dirs": "data",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    # Tests write records with old timestamps.
    "log.retention.ms": "-1",
    "log.cleaner.backoff.ms": "200",
    "log.cleaner.dedupe.buffer.size": "4000000",
    "sasl.enabled.mechanisms": ",".join(("PLAIN", *SCRAM_MECHANISMS, "OAUTHBEARER")),
    "listener.name.secure.plain.sasl.jaas.config": (
        "org.apache.kafka.common.security.plain.PlainLoginModule required "
        f'user_{USER}="{PASSWORD}";'
    ),
    **{
        f"listener.name.secure.{mechanism.lower()}.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        )
        for mechanism in SCRAM_MECHANISMS
    },
    "listener.name.secure.oauthbearer.sasl.jaas.config": (
        "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;"
    ),
    "listener.name.secure.oauthbearer.sasl.server.callback.handler.class": (
        "org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler"
    ),
    "sasl.oauthbearer.expected.audience": oidc.AUDIENCE,
    "sasl.oauthbearer.expected.issuer": oidc.ISSUER,
    "ssl.keystore.type": "PEM",
    "ssl.keystore.location": "keystore.pem",
}


class Broker:
    """`address` is open to all. `secure_address` wants TLS, and either the user's password or a
    token that is signed with `key`."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.address = f"{LOOPBACK}:{free_port()}"
        self.secure_address = f"{LOOPBACK}:{free_port()}"
        self.certificate = folder / "certificate.pem"
        self.key = folder / "key.pem"
        self._key_set = folder / "jwks.json"
        self._folder = folder
        self._stack = stack
        self._make_certificate()
        self._key_set.write_text(oidc.key_set(self.key))
        self._format_storage()

    def start(self) -> None:
        allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={self._key_set.as_uri()}"
        command = java("kafka", self._folder, allowed, "kafka.Kafka", "server.properties")
        process = self._stack.enter_context(running("kafka", command, self._folder))
        for address in (self.address, self.secure_address):
            process.wait_for_port(int(address.rpartition(":")[2]))

    def kill(self) -> None:
        """It keeps its records and its ports for the next start."""
        self._stack.close()

    def _run(self, *command: str) -> None:
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")

    def _make_certificate(self) -> None:
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        subject = ["-subj", f"/CN={LOOPBACK}", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
        self._run(*request, *subject, "-keyout", str(self.key), "-out", str(self.certificate))
        (self._folder / "keystore.pem").write_text(
            self.key.read_text() + self.certificate.read_text()
        )

    def _format_storage(self) -> None:
        controller = f"{LOOPBACK}:{free_port()}"
        listeners = f"PLAINTEXT://{self.address},SECURE://{self.secure_address}"
        settings = _SETTINGS | {
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "controller.quorum.voters": f"1@{controller}",
            "sasl.oauthbearer.jwks.endpoint.url": self._key_set.as_uri(),
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (self._folder / "server.properties").write_text("".join(lines))
        flags = ["--cluster-id", "dGllYmVhbS10ZXN0cy0wMQ", "--config", "server.properties"]
        flags += [f"--add-scram={m}=[name={USER},password={PASSWORD}]" for m in SCRAM_MECHANISMS]
        self._run(*java("kafka", self._folder, "kafka.tools.StorageTool", "format", *flags))


@contextlib.contextmanager
def kafka() -> Iterator[Broker]:
    with scratch_folder() as folder, contextlib.ExitStack() as stack:
        broker = Broker(folder, stack)
        broker.start()
        yield broker
