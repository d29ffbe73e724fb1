"""Jobs that must run from each SDK. Each SDK's suite subclasses this."""

import contextlib
import csv
import hashlib
import json
import re
import shutil
from concurrent import futures

import grpc
import pytest
from apache_beam.portability.api import beam_job_api_pb2

import runners
import support
from e2e.conformance import probe
from runners.processes import free_port
from shims.contract import NO_BINARY, save_expansion
from shims.programs import ITEM_SCHEMA, items, precompiled, step
from support import shipping
from support.flights import airline_totals

on_both_runners = pytest.mark.parametrize("runner_name", ["prism", "flink"])
DEBUG = {"TIEBEAM_LOG_LEVEL": "debug"}

SCALAR_SCHEMA = (
    "id BIGINT NOT NULL, flag BOOLEAN, tiny TINYINT, small SMALLINT, medium INT, big BIGINT, "
    "single FLOAT, wide DOUBLE, money DECIMAL(38,2), words STRING, raw BYTES, birthday DATE, "
    "moment TIMESTAMP"
)
# The programs hold the same rows as values of their own language.
SCALAR_CSV = """\
id,flag,tiny,small,medium,big,single,wide,money,words,raw,birthday,moment
0,false,-128,-32768,-2147483648,-9223372036854775808,-3.4028235e+38,-1.7976931348623157e+308,\
-999999999999999999999999999999999999.99,"a,""b\""",AA==,0001-01-01,0001-01-01 00:00:00
1,true,127,32767,2147483647,9223372036854775807,3.4028235e+38,1.7976931348623157e+308,\
999999999999999999999999999999999999.99,é😀,//4=,9999-12-31,9999-12-31 23:59:59.999999
2,,-2,-2,-2,-2,0.5,0.1,-0.01,x,eQ==,1969-12-31,1969-12-31 23:59:59.999999
3,,,,,,,,,,,,
"""


class JobContract:
    @pytest.mark.parametrize("runner_name", runners.NAMES)
    def test_example_fuses_and_matches_duckdb(self, sdk, endpoints, runner_name, flights_data):
        arguments = (f"--data={flights_data}", "--output=out/totals")
        done = sdk.run("example", *arguments, on=endpoints(runner_name), env=DEBUG)

        # Prism gives a splittable DoFn a name of its own.
        (stage,) = set(re.findall(r"runs: (.*filter#.*)", done.stderr))
        assert re.search("read_csv#|processandsplit", stage)
        assert "join#" in stage
        expected = airline_totals(flights_data)
        written = csv.reader(sdk.written("totals"))
        totals = [(name, int(n), float(delay), int(seats)) for name, n, delay, seats in written]
        support.assert_same_rows(totals, expected, digits=10)
        for name, n, delay, seats in expected:
            assert f"{name:<28} {n:>8} {delay:>13.1f} {seats:>10}" in done.stdout

    @on_both_runners
    def test_every_type_in_both_directions(self, sdk, endpoints, runner_name):
        (sdk.folder / "in.csv").write_text(SCALAR_CSV, "utf-8")
        verdicts = sdk.rows("scenarios", "types", SCALAR_SCHEMA, on=endpoints(runner_name))
        assert verdicts == [f"{kind} {n} same" for kind in ("nested", "scalars") for n in range(4)]
        assert sdk.written("scalars") == SCALAR_CSV.splitlines()[1:]

    def test_a_join_shuffles_only_what_each_run_reads(self, sdk, endpoints):
        noise = [hashlib.sha256(bytes([n])).hexdigest() for n in range(200)]
        lines = (f"{n},{text}\n" for n, text in enumerate(noise))
        (sdk.folder / "in.csv").write_text("id,noise\n" + "".join(lines))
        output = sdk.run("scenarios", "rerun", "in.csv", on=endpoints("prism")).stdout

        matches = [f"match {n} {text} {text}" for n, text in enumerate(noise)]
        rows = re.findall("^row: (.*)", output, re.MULTILINE)
        assert sorted(rows) == sorted(["count 200"] * 3 + matches * 2)
        counting, *reading = map(int, re.findall(r"^shuffled: (\d+)", output, re.MULTILINE))
        assert 0 < counting < min(reading) / 3

    def test_a_join_to_a_small_file_is_a_lookup(self, sdk):
        (sdk.folder / "in.csv").write_text("id,name\n1,one\n")
        joins = [step("join", {"left": 0, "right": right}, on=["id"]) for right in (1, 2)]
        steps = [items(), step("read_csv", path="in.csv", schema=ITEM_SCHEMA), items(), *joins]
        with recording_job_server() as (endpoint, requests):
            sdk.run("scenarios", "steps", json.dumps(steps), on=endpoint, status=1)
        job = beam_job_api_pb2.PrepareJobRequest.FromString(requests[0])
        names = [leaf.unique_name for leaf in job.pipeline.components.transforms.values()]
        last_steps = re.findall(r"#(\d+)/.*/(LookUpLeft|Match)$", "\n".join(names), re.MULTILINE)
        # Nothing knows the size of the SDK's own rows, so the second join must shuffle.
        assert [name for _, name in sorted(last_steps)] == ["LookUpLeft", "Match"]

    def test_two_tables_that_are_looked_up_in_each_other(self, sdk, endpoints):
        (sdk.folder / "a.txt").write_text("a\nboth\n")
        (sdk.folder / "b.txt").write_text("b\nboth\n")
        assert sdk.rows("scenarios", "crossed", "-", on=endpoints("prism")) == ["a", "b"]

    def test_a_step_of_the_sdk_edits_arrow_batches(self, sdk, endpoints):
        (sdk.folder / "in.txt").write_text("pad\npen\n")
        assert sdk.rows("scenarios", "batches", "in.txt", on=endpoints("prism")) == ["ink", "pad"]

    def test_stock_beam_needs_no_shim(self, sdk, endpoints, service):
        """A negative INT makes the trip too: Go writes it in ten bytes, and Java in five."""
        assert sdk.rows("stock", service.address, on=endpoints("prism")) == ["-2 -2", "sum 5"]

    def test_queries_take_any_number_of_inputs(self, sdk, endpoints, service):
        """The service is in another folder, and the SQL names a file in this one."""
        (sdk.folder / "sizes.csv").write_text("id,size\n" + "".join(f"1,{n}\n" for n in range(9)))
        sql = "SELECT name, size * $n AS big, total FROM items JOIN sizes USING (id), total"
        sdk.run(
            "scenarios",
            "query",
            f"{sql} ORDER BY big DESC",
            on=endpoints("prism"),
            address=service.address,
        )
        files = sorted((sdk.folder / "out").glob("part*"))
        lines = [line for file in files for line in file.read_text().splitlines()[1:]]
        assert lines == [f"one,{n},36" for n in range(16, -1, -2)]

    def test_no_secret_is_submitted(self, sdk):
        url = shipping.empty_sqlite(sdk.folder)
        read = step("read_sql", url=url, password="hunter2", query="SELECT 1 AS n")
        with recording_job_server() as (endpoint, requests):
            sdk.run("scenarios", "steps", json.dumps([read]), on=endpoint, status=1)
        (submitted,) = requests
        assert b"SELECT 1 AS n" in submitted
        assert b"hunter2" not in submitted
        assert url.encode() not in submitted

    def test_read_needs_no_other_program_and_no_cache(self, sdk, endpoints):
        (sdk.folder / "three.txt").write_text("a\nb\nc\n")
        home, tools = sdk.folder / "home", sdk.folder / "bin"
        home.mkdir()
        tools.mkdir()
        shutil.copy(support.binary(), tools)
        bare = {"PATH": str(tools), "HOME": str(home), "TIEBEAM_BINARY": ""}
        rows = sdk.rows("scenarios", "lines", "three.txt", on=endpoints("prism"), env=bare)
        assert rows == ["a", "b", "c"]
        assert list(home.iterdir()) == []

    def test_optional_input_and_a_service_for_one_call(self, sdk, endpoints, service):
        (sdk.folder / "one.txt").write_text("a\n")
        (sdk.folder / "list.txt").write_text(f"{sdk.folder}/one.txt\n")
        rows = sdk.rows(
            "scenarios", "listed", service.address, on=endpoints("prism"), env=NO_BINARY
        )
        assert rows == ["a"]

    def test_bad_rows_go_to_a_second_output(self, sdk, endpoints):
        (sdk.folder / "in.csv").write_text("1\nmany\n3\n")
        assert sdk.rows("scenarios", "bad_rows", "in.csv", on=endpoints("prism")) == []
        assert sdk.written("good") == ["1", "3"]
        (bad,) = sdk.written("bad")
        assert "many" in bad

    def test_failed_bundle_reaches_the_caller(self, sdk, endpoints):
        (sdk.folder / "in.csv").write_text("n\n1\nmany\n")
        steps = json.dumps([step("read_csv", path="in.csv", schema="n INT"), write(0)])
        done = sdk.run("scenarios", "steps", steps, on=endpoints("prism"), status=1)
        assert "many" in done.stderr

    @pytest.mark.parametrize(("runner_name", "kind"), [("prism", "external"), ("flink", "process")])
    def test_precompiled_file_runs_twice_with_no_program(self, sdk, endpoints, runner_name, kind):
        inputs = ("--input", ITEM_SCHEMA)
        double = save_expansion(
            sdk.folder / "double.pb", "select", "fields=id * 2 AS id", "fields=name", *inputs
        )
        sink = save_expansion(
            sdk.folder / "sink.pb", "write_csv", f"path={sdk.folder}/out/rows", *inputs
        )
        steps = [items(), precompiled(double, 0), precompiled(double, 1), precompiled(sink, 2)]
        with worker_pool(sdk.folder) as pool:
            environment = pool if kind == "external" else process_environment()
            sdk.run_steps(steps, on=endpoints(runner_name), env=NO_BINARY, **environment)
        assert sdk.written("rows") == ["4,one", "8,"]

    @on_both_runners
    def test_one_file_is_shared_out(self, sdk, endpoints, runner_name):
        """Prism splits only a read that lasts, so the first row stalls."""
        (sdk.folder / "in.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(100_000)))
        totals = ["count(*) AS n", "sum(value) AS total"]
        steps = [
            step("read_csv", path="in.csv", bundle_size_bytes=20_000),
            step("probe:fault", 0, how="stall", at=0),
            step("probe:stamp", 1),
            step("aggregate", 2, group_by="bundle", fields=totals),
            write(3),
        ]
        sdk.run_steps(steps, on=endpoints(runner_name), plugin=probe.build(sdk.folder))
        bundles = [(int(n), int(total)) for _, n, total in csv.reader(sdk.written("rows"))]
        assert len(bundles) > 1
        assert [sum(column) for column in zip(*bundles, strict=True)] == [
            100_000,
            sum(range(100_000)),
        ]

    @on_both_runners
    def test_example_plugins_reach_a_worker_that_lacks_them(
        self, sdk, endpoints, runner_name, plugins, plugin_job
    ):
        (sdk.folder / "cards.txt").write_text("79927398713 79927398710\n")
        sdk.programs["plugin_job"] = plugin_job
        sdk.run("plugin_job", on=endpoints(runner_name), plugin=plugins, **process_environment())
        assert sdk.written("spread") == ["k,9"]
        assert sdk.written("batch") == ["1", "2", "2"]
        assert sdk.written("cards") == ["79927398710,false,true", "79927398713,true,true"]

    @pytest.mark.parametrize(("name", "word"), [("version:v1", "first"), ("version", "second")])
    def test_latest_version_runs_unless_pinned(self, sdk, endpoints, model_plugin, name, word):
        rows = sdk.rows("scenarios", "strings", name, on=endpoints("prism"), plugin=model_plugin)
        assert rows == [word]

    def test_plugin_is_fetched_over_mutual_tls(self, sdk, endpoints, model_plugin):
        files = support.make_certificates(sdk.folder, names="DNS:tiebeam.invalid")
        settings = {"tls_ca": files.ca, "tls_cert": files.client_cert, "tls_key": files.client_key}
        settings |= {"tls_server_name": "tiebeam.invalid", "on": endpoints("prism")}
        flags = ["--plugin", model_plugin, "--environment", "process"]
        with support.serve(*files.serve_flags(), *flags) as service:
            rows = sdk.rows("scenarios", "strings", "version", address=service.address, **settings)
        assert rows == ["second"]


@contextlib.contextmanager
def recording_job_server():
    """Keeps the bytes of each job that it is asked to prepare, and refuses it."""
    requests = []

    def prepare(request, context):
        requests.append(request)
        context.abort(grpc.StatusCode.ABORTED, "only recorded")

    methods = {"Prepare": grpc.unary_unary_rpc_method_handler(prepare)}
    name = "org.apache.beam.model.job_management.v1.JobService"
    handler = grpc.method_handlers_generic_handler(name, methods)
    server = grpc.server(futures.ThreadPoolExecutor(1), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}", requests
    finally:
        server.stop(None)


def write(position):
    return step("write_csv", position, path="out/rows")


def process_environment():
    return {"environment": "process", "worker_command": support.binary()}


@contextlib.contextmanager
def worker_pool(folder):
    """The settings that name a pool which some other program runs."""
    endpoint, token = f"127.0.0.1:{free_port()}", folder / "token"
    token.write_text("a token for this test alone\n")
    with support.serve("--pool-listen", endpoint, "--pool-token-file", token):
        yield {"worker_endpoint": endpoint, "pool_token_file": token}
