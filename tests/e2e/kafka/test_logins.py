"""SCRAM, OIDC and Kerberos, and whose certificates are trusted."""

import re
from pathlib import Path

import pytest

import support
import tiebeam
from e2e.kafka.helpers import preview, refusal
from runners import oidc
from runners.kafka import PASSWORD, SCRAM_MECHANISMS, USER
from support import typed_rows


def over_tls(broker, mechanism):
    return {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(broker.certificate),
        "sasl.mechanism": mechanism,
    }


def scram(broker, mechanism, password):
    return over_tls(broker, mechanism) | {"sasl.username": USER, "sasl.password": password}


def by_token(broker, url, secret=PASSWORD):
    return over_tls(broker, "OAUTHBEARER") | {
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.token.endpoint.url": url,
        "sasl.oauthbearer.client.id": USER,
        "sasl.oauthbearer.client.secret": secret,
        "https.ca.location": str(broker.certificate),
    }


@pytest.fixture
def token_url(broker):
    with oidc.token_endpoint(broker.certificate, broker.key, USER, PASSWORD) as url:
        yield url


def read_back(broker, topic, config):
    return preview(broker.secure_address, topics=topic, format="string", consumer_config=config)


def refused(broker, config):
    return refusal(broker.secure_address, topics="any", consumer_config=config, timeout_seconds=60)


def assert_writes_and_reads(runner, broker, topic, config):
    sink = tiebeam.WriteKafka(
        bootstrap_servers=broker.secure_address, topic=topic, producer_config=config
    )
    runner.run(lambda p: typed_rows(p, {"value": str}, [("a",)]) | sink)
    assert read_back(broker, topic, config) == [(None, "a")]


@pytest.mark.parametrize("mechanism", SCRAM_MECHANISMS)
def test_scram(runner, broker, witness, mechanism):
    assert_writes_and_reads(runner, broker, witness.topic(), scram(broker, mechanism, PASSWORD))
    assert "invalid credentials" in refused(broker, scram(broker, mechanism, "wrong"))


def test_oidc(runner, broker, witness, token_url):
    assert_writes_and_reads(runner, broker, witness.topic(), by_token(broker, token_url))


def test_a_wrong_client_secret_is_explained_and_never_shown(broker, token_url):
    config = by_token(broker, f"{token_url}?key=hunter2-key", "hunter2-secret") | {
        "sasl.oauthbearer.assertion.private.key.passphrase": "hunter2-phrase",
        "debug": "all",
    }
    message = refused(broker, config)
    assert "invalid_client" in message
    assert "hunter2" not in message


def test_a_token_for_another_audience_is_refused(broker):
    with oidc.token_endpoint(broker.certificate, broker.key, USER, PASSWORD, "other") as url:
        assert "invalid_token" in refused(broker, by_token(broker, url))


@pytest.mark.parametrize("omitted", ["ssl.ca.location", "https.ca.location"])
def test_a_private_ca_is_trusted_only_if_named(broker, witness, token_url, monkeypatch, omitted):
    config = by_token(broker, token_url)
    del config[omitted]
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    assert re.search("verify failed|self-signed certificate", refused(broker, config))

    monkeypatch.setenv("SSL_CERT_FILE", str(broker.certificate))
    assert read_back(broker, witness.topic(["a"]), config) == [(None, "a")]


@pytest.mark.optimised
def test_kerberos_is_offered_by_the_systems_library(broker, monkeypatch):
    config = over_tls(broker, "GSSAPI")
    if (Path(support.binary()).parents[1] / "lib/tiebeam/rdkafka").exists():
        assert "LD_PRELOAD=librdkafka.so.1" in refused(broker, config)
        monkeypatch.setenv("LD_PRELOAD", "librdkafka.so.1")
    # It gets as far as the broker, which has no Kerberos.
    assert "broker's supported mechanisms" in refused(broker, config)
