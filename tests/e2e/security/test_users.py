"""Only the service's own user gets in, unless --allow-user says otherwise."""

import contextlib
import pwd
import socket
import tempfile
from pathlib import Path

import grpc
import pytest
from apache_beam.portability.api import beam_fn_api_pb2, beam_fn_api_pb2_grpc

import support
from e2e.service import calls
from runners.processes import free_port
from support.other_user import NOBODY, as_user, require_root

ANOTHER = 54321
ARTIFACTS = "/org.apache.beam.model.job_management.v1.ArtifactRetrievalService"
METHODS = [
    calls.EXPAND,
    f"/{calls.EXPANSION_SERVICE}/DiscoverSchemaTransform",
    f"{ARTIFACTS}/ResolveArtifacts",
    f"{ARTIFACTS}/GetArtifact",
]


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


@pytest.fixture(params=["127.0.0.1:0", "127.0.0.2:0", "[::1]:0", "localhost:0", "unix"])
def listen(request, open_folder):
    if request.param == "[::1]:0" and not Path("/proc/net/if_inet6").exists():
        pytest.skip("this machine has no IPv6")
    return "--listen", f"unix:{open_folder}/socket" if request.param == "unix" else request.param


def call(address, method=calls.EXPAND):
    with calls.connect(address) as channel:
        return channel.unary_unary(method)(calls.valid_request().SerializeToString(), timeout=60)


def assert_denied(address, user, method=calls.EXPAND):
    with pytest.raises(grpc.RpcError) as refusal:
        call(address, method)
    assert refusal.value.code() == grpc.StatusCode.PERMISSION_DENIED
    assert f"not admit user {user}; start it with --allow-user {user}" in refusal.value.details()


def test_another_user_is_told_why_and_may_only_check_health(listen):
    under = ["sh", "-c", 'umask 0 && exec "$@"', "sh"]  # So that a socket's mode stops nobody.
    with (
        support.serve(*listen, *calls.METRICS, under=under) as service,
        as_user(NOBODY, service.address) as address,
    ):
        for method in METHODS:
            assert_denied(address, NOBODY, method)
        support.cli("health", address)
        assert b"generate_sequence" in call(service.address)
        assert calls.errors(service, "denied") == 1
        assert service.log().count(f"does not admit user {NOBODY}") == 1


def test_the_flag_admits_those_that_it_names_and_no_others(listen):
    with support.serve(*listen, "--allow-user", pwd.getpwuid(NOBODY).pw_name) as service:
        with as_user(NOBODY, service.address) as address:
            assert b"generate_sequence" in call(address)
        with as_user(ANOTHER, service.address) as address:
            assert_denied(address, ANOTHER)


@pytest.mark.parametrize(
    ("flags", "variable"),
    [
        (f"--allow-user {ANOTHER} --allow-user 7", ""),
        (f"--allow-user 7,{ANOTHER}", ""),
        ("--allow-user any", ""),
        ("", f"7,{ANOTHER}"),
    ],
)
def test_ways_to_name_a_user(flags, variable):
    with (
        support.serve(*flags.split(), env={"TIEBEAM_ALLOW_USER": variable}) as service,
        as_user(ANOTHER, service.address) as address,
    ):
        assert b"generate_sequence" in call(address)
        assert ("every user of this machine can act" in service.log()) == ("any" in flags)


@pytest.mark.parametrize("name", ["no-such-user", "", "7,", "-1", "4294967295"])
def test_an_unknown_user_is_a_mistake(name):
    said = support.cli("serve", "--listen=127.0.0.1:0", f"--allow-user={name}", status=2).stderr
    assert "--allow-user: there is no user" in said


def test_insecure_leaves_a_loopback_address_closed():
    with support.serve("--insecure") as service, as_user(NOBODY, service.address) as address:
        assert_denied(address, NOBODY)


def test_root_is_another_user_too():
    require_root()
    # The capability lets it reach the program, wherever the checkout is.
    keeps = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    with support.serve(under=["setpriv", f"--reuid={NOBODY}", *keeps]) as service:
        assert_denied(service.address, 0)
        with as_user(NOBODY, service.address) as address:
            assert b"generate_sequence" in call(address)


def test_users_from_outside_a_namespace_do_not_pass_for_its_nobody():
    with (
        support.serve(under=support.unshared("--user", f"--map-user={NOBODY}")) as service,
        as_user(ANOTHER, service.address) as address,
        pytest.raises(grpc.RpcError, match="no id in the service's user namespace"),
    ):
        call(address)


@pytest.mark.parametrize("mutual", [False, True])
def test_only_a_client_certificate_stands_in_for_the_user(tmp_path, mutual):
    files = support.make_certificates(tmp_path)
    identity = files.ca, files.client_key, files.client_cert
    credentials = grpc.ssl_channel_credentials(*(path.read_bytes() for path in identity))
    with (
        support.serve(*files.serve_flags(mutual)) as service,
        as_user(NOBODY, service.address) as address,
        grpc.secure_channel(address, credentials) as channel,
    ):
        with contextlib.nullcontext() if mutual else pytest.raises(grpc.RpcError):
            assert b"read_csv" in channel.unary_unary(METHODS[1])(b"", timeout=60)
        assert (f"--allow-user {NOBODY}" in service.log()) == (not mutual)


@pytest.mark.parametrize("is_allowed", [False, True])
def test_the_token_alone_does_not_open_the_pool(tmp_path, is_allowed):
    (tmp_path / "token").write_text("known to both")
    pool, token = f"127.0.0.1:{free_port()}", ("--pool-token-file", tmp_path / "token")
    allow = ["--allow-user", NOBODY] if is_allowed else []
    with support.serve("--pool-listen", pool, *token, *allow), as_user(NOBODY, pool) as address:
        if is_allowed:
            with support.serve("--worker-endpoint", address, *token) as service:
                numbers = service.transform("generate_sequence", start=0, end=2)
                assert sorted(support.Runner().run(lambda p: p | numbers).rows) == [(0,), (1,)]
            return
        request = beam_fn_api_pb2.StartWorkerRequest(params={"token": "known to both"})
        with calls.connect(address) as channel, pytest.raises(grpc.RpcError, match="--allow-user"):
            beam_fn_api_pb2_grpc.BeamFnExternalWorkerPoolStub(channel).StartWorker(request)


def test_another_users_connections_leave_room_for_the_owners():
    with (
        support.serve(under=["prlimit", "--nofile=200"]) as service,
        as_user(NOBODY, service.address) as address,
        contextlib.ExitStack() as stack,
    ):
        host, port = address.split(":")
        for _ in range(200):
            stack.enter_context(socket.create_connection((host, int(port)))).recv(1)
        assert b"generate_sequence" in call(service.address)


def test_an_overwrite_keeps_a_private_file_private(service, runner, tmp_path):
    def write(rows):
        options = {"path": tmp_path / "out", "num_shards": 1, "overwrite": True}
        sink = service.transform("write_csv", **options)
        runner.run(lambda p: support.typed_rows(p, {"n": int}, rows) | sink)
        (written,) = tmp_path.glob("out*")
        return written

    write([(1,)]).chmod(0o600)
    replaced = write([(2,)])
    assert (replaced.read_text(), replaced.stat().st_mode & 0o777) == ("n\n2\n", 0o600)
