"""How a shim behaves while a pipeline is built. Each SDK's suite subclasses this."""

import os
import select
import socket
from pathlib import Path

import pytest

import support
from shims.privacy import assert_another_user_cannot_connect, private_socket, shared_folder
from shims.programs import ITEM_SCHEMA, items, precompiled, step
from support.processes import wait_until

FILTERED = [items(), step("filter", 0, keep="id > 1")]
NO_BINARY = {"TIEBEAM_BINARY": "/no/such/tiebeam"}


def save_expansion(file, *arguments):
    file.write_bytes(support.cli("expand", *arguments, "--format", "pb", text=False).stdout)
    return file


class ConstructionContract:
    def test_misspelt_option_names_the_transform_and_the_choices(self, sdk):
        message = sdk.refusal("steps", [step("read_csv", path="in.csv", colums=["a"])])
        for part in ("read_csv", "'colums'", "columns", "delimiter"):
            assert part in message
        assert "ExpansionRequest" not in message

    def test_expression_error_names_the_column(self, sdk):
        assert "nmae" in sdk.refusal("steps", [items(), step("filter", 0, keep="nmae = 'a'")])

    def test_unknown_transform_suggests_the_nearest(self, sdk):
        assert "read_csv" in sdk.refusal("steps", [step("read_cvs", path="in.csv")])

    def test_inputs_may_have_any_tags(self, sdk):
        texts = step("select", 0, fields="name AS id")
        message = sdk.refusal("steps", [items(), texts, step("union", {"a": 0, "b": 0, "c": 1})])
        assert "BIGINT in input 'a' and STRING in input 'c'" in message

    def test_version_can_be_pinned(self, sdk):
        sdk.run_steps([items(), step("filter:v1", 0, keep="id > 1")])
        assert "filter:v9" in sdk.refusal("steps", [items(), step("filter:v9", 0, keep="id > 1")])

    def test_offsets_are_committed_behind_a_writer_whose_windows_allow_it(self, sdk):
        assert sdk.run("scenarios", "offsets", "fixed").stdout == "built\n"
        assert "in the same fixed windows" in sdk.refusal("offsets", "sliding")

    def test_relative_path_starts_from_the_callers_folder(self, sdk, service):
        message = sdk.refusal("steps", [step("read_csv", path="no.csv")], address=service.address)
        assert str(sdk.folder / "no.csv") in message

    def test_address_variable_replaces_the_private_service(self, sdk, service):
        sdk.run_steps(FILTERED, env=NO_BINARY | {"TIEBEAM_ADDRESS": service.address})

    def test_missing_program_is_explained(self, sdk):
        message = sdk.refusal("steps", FILTERED, env=NO_BINARY)
        assert "/no/such/tiebeam" in message
        assert "TIEBEAM_BINARY" in message

    def test_service_that_cannot_start_gives_its_reason(self, sdk):
        message = sdk.refusal("steps", FILTERED, plugin="absent.so")
        assert message.startswith("the Tiebeam service did not start")
        assert "absent.so" in message

    def test_unreachable_service_is_named(self, sdk):
        with socket.socket() as not_listening:
            not_listening.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{not_listening.getsockname()[1]}"
            message = sdk.refusal("steps", FILTERED, address=address)
        assert message.startswith(f"cannot use the Tiebeam service at {address}")

    def test_private_settings_do_not_go_with_an_address(self, sdk, service):
        message = sdk.refusal("steps", FILTERED, address=service.address, environment="process")
        assert "has its own plugins and environment" in message

    def test_private_pool_is_refused_for_a_remote_runner(self, sdk):
        """The last step can never be built, so nothing is sent to that host in any case."""
        message = sdk.refusal("steps", [*FILTERED, step("no_such_step")], on="runner.invalid:8099")
        assert "names another machine" in message
        assert f"{sdk.flag('environment')}=process" in message

    def test_private_service_is_closed_to_other_users_and_leaves_nothing(self, sdk):
        """TLS is for other services, so its variables must not get in the way."""
        with shared_folder() as temporary:
            env = {"TMPDIR": str(temporary), "TIEBEAM_TLS_CA": "absent.pem"}
            with sdk.holding(FILTERED, env) as program:
                assert_another_user_cannot_connect(private_socket(temporary))
                program.kill()
            wait_until(lambda: not list(temporary.glob("tiebeam-*")))

    def test_tls_settings_come_from_variables_and_both_sides_are_checked(self, sdk):
        files = support.make_certificates(sdk.folder)
        trusting = {"TIEBEAM_TLS_CA": files.ca}
        proving = {"TIEBEAM_TLS_CERT": files.client_cert, "TIEBEAM_TLS_KEY": files.client_key}
        with support.serve(*files.serve_flags()) as service:
            sdk.run_steps(FILTERED, address=service.address, env=trusting | proving)
            for env in (trusting, proving):
                message = sdk.refusal("steps", FILTERED, address=service.address, env=env)
                assert message.startswith("cannot use the Tiebeam service")

    def test_private_service_ends_when_the_program_is_killed(self, sdk):
        with sdk.holding([*FILTERED, step("select", 1, fields="id")]) as program:
            tasks = Path(f"/proc/{program.pid}/task").iterdir()
            (child,) = [
                int(pid) for task in tasks for pid in (task / "children").read_text().split()
            ]
            service = os.pidfd_open(child)
            program.kill()
        ended, _, _ = select.select([service], [], [], 30)
        os.close(service)
        assert ended

    @pytest.mark.parametrize(
        ("schema", "source", "differs"),
        [
            ("id BIGINT NOT NULL, name STRING NOT NULL", items(), "name STRING NOT NULL"),
            (ITEM_SCHEMA, items(window_seconds=60), "fixed_windows"),
            ("value BIGINT NOT NULL", step("generate_sequence", start=0), "UNBOUNDED"),
        ],
        ids=["schema", "windows", "boundedness"],
    )
    def test_precompiled_refuses_other_inputs(self, sdk, schema, source, differs):
        file = save_expansion(sdk.folder / "f.pb", "filter", "keep=true", "--input", schema)
        environment = {"environment": "process", "worker_command": support.binary()}
        message = sdk.refusal("steps", [source, precompiled(file, 0)], **environment)
        assert "it assumes that input 'input' has" in message
        assert differs in message

    def test_precompiled_tells_decimals_apart(self, sdk):
        schema = "price DECIMAL(9,2) NOT NULL"
        file = save_expansion(sdk.folder / "f.pb", "filter", "keep=true", "--input", schema)
        environment = {"environment": "process", "worker_command": support.binary()}

        def steps(given):
            prices = step("select", 0, fields=f"CAST(id AS {given}) AS price")
            return [items(), prices, precompiled(file, 1)]

        sdk.run_steps(steps("DECIMAL(9,2)"), **environment)
        message = sdk.refusal("steps", steps("DECIMAL(9,5)"), **environment)
        assert message.endswith(
            f"ROW<{schema}>, but that has the elements ROW<price DECIMAL(9,5) NOT NULL>"
        )

    def test_precompiled_needs_an_environment(self, sdk):
        file = save_expansion(sdk.folder / "f.pb", "filter", "keep=true", "--input", ITEM_SCHEMA)
        assert "needs an environment" in sdk.refusal("steps", [items(), precompiled(file, 0)])

    @pytest.mark.parametrize(
        ("content", "reason"),
        [
            (b"id,name\n", "is not a file that"),
            (b"tiebeam-expansion 2\n", "reads only 1"),
            (b"tiebeam-expansion 1\n\x0a\x7f", "is damaged"),
        ],
        ids=["foreign", "newer", "truncated"],
    )
    def test_precompiled_refuses_a_bad_file(self, sdk, content, reason):
        (sdk.folder / "f.pb").write_bytes(content)
        assert reason in sdk.refusal("steps", [precompiled("f.pb")])
