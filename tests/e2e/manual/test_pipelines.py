"""The manual's pipelines and commands that need no connector."""

import gzip
from pathlib import Path

import fastavro
import pytest
from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.utils.timestamp import Timestamp
from apache_beam.yaml.yaml_transform import expand_pipeline

import support
import tiebeam
from support import manual, typed_rows

DEFAULT_ADDRESS = "127.0.0.1:8197"


@pytest.mark.parametrize("block", manual.marked("run"), ids=str)
def test_a_block_runs_as_it_is(block, like_a_reader):
    block.run()


def test_aggregating(shown, runner):
    (example,) = shown
    fields = {"country": str, "ts": Timestamp, "user": str, "cost": int}
    times = [Timestamp(seconds) for seconds in (0, 1, 2, 3600)]
    rows = [("NG", time, user, 4) for time, user in zip(times, "aabb", strict=True)]
    outcome = runner.run(lambda p: example.execute(events=typed_rows(p, fields, rows))["hourly"])
    assert sorted(outcome.rows) == [("NG", times[0], 3, 6), ("NG", times[3], 1, 4)]


def test_joining(shown, runner):
    (example,) = shown

    def build(p):
        events = typed_rows(p, {"campaign_id": int}, [(1,), (2,)])
        campaigns = typed_rows(p, {"campaign_id": int, "org": str}, [(1, "a"), (3, "c")])
        return example.execute(events=events, campaigns=campaigns)["joined"]

    support.assert_same_rows(runner.run(build).rows, [(1, "a"), (2, None)])


def test_uniting(shown, runner):
    (example,) = shown

    def build(p):
        today = typed_rows(p, {"id": int, "note": str}, [(2, "new")])
        return example.execute(today=today, archive=typed_rows(p, {"id": int}, [(1,)]))["orders"]

    support.assert_same_rows(runner.run(build).rows, [(1, None), (2, "new")])


def test_a_row_that_overflows(shown, runner):
    message, example = shown
    fields, rows = {"a": int, "b": int}, [(6, 3), (-(2**63), -1)]
    outcome = runner.run(lambda p: example.execute(rows=typed_rows(p, fields, rows))["outputs"])
    assert outcome.rows == {
        "output": [(2,)],
        "bad": [(message.code.strip(), {"a": -(2**63), "b": -1}, "select")],
    }


def test_converting_sales(shown, runner):
    preview, convert = shown
    Path("sales").mkdir()
    Path("sales/1.csv.gz").write_bytes(gzip.compress(b"country,units\nNG,17\nDE,4\n"))
    assert preview.run().split()[-4:] == ["NG", "17", "DE", "4"]

    assert runner.run(lambda p: convert.execute(p=p)["sales"]["bad"]).rows == []
    (written,) = Path("out/country=NG").glob("part-*.avro")
    with written.open("rb") as file:
        assert list(fastavro.reader(file)) == [{"units": 17}]


def test_precompiling(shown, runner):
    save, embed = shown
    save.run()
    fields, rows = {"id": int, "price": float | None}, [(1, 10.0), (2, 10.5)]

    # FnApiRunner cannot start the `process` environment that the page names.
    pipeline = runner.pipeline()
    embed.execute(orders=typed_rows(pipeline, fields, rows))
    assert b"/opt/tiebeam/bin/tiebeam" in pipeline.to_runner_api().SerializeToString()

    here = embed.replace(", environment=workers", "")
    outcome = runner.run(lambda p: here.execute(orders=typed_rows(p, fields, rows))["expensive"])
    assert outcome.rows == [(2, 10.5)]


def test_moving_a_pipeline_to_an_image(shown, runner):
    (command,) = shown
    pipeline = runner.pipeline()
    pipeline | tiebeam.GenerateSequence(start=0, end=1)
    Path("job.pb").write_bytes(pipeline.to_runner_api().SerializeToString())
    command.run()

    parts = beam_runner_api_pb2.Pipeline.FromString(Path("new.pb").read_bytes()).components
    steps = [
        t for t in parts.transforms.values() if t.spec.urn == common_urns.primitives.PAR_DO.urn
    ]
    (environment,) = {step.environment_id for step in steps}
    assert b"registry.example/tiebeam:2" in parts.environments[environment].payload


def test_generating_wrappers(shown):
    (commands,) = shown
    support.build_plugin(support.ROOT / "examples/plugin/words.c", "words.so")
    commands.run()
    for name in (
        "mypackage/transforms.py",
        "src/main/java/com/example/hello/Words.java",
        "hello/transforms.go",
        "reference/transforms.md",
    ):
        assert "Splits lines of text into words" in Path(name).read_text()


def test_stock_beam(shown, runner, service, tmp_path):
    (example,) = shown
    events = tmp_path / "events.csv"
    events.write_text("cost_micros\n5\n7\n")
    names = example.replace(DEFAULT_ADDRESS, service.address).replace("/data", tmp_path).execute()
    assert runner.run(lambda p: p | names["read"] | names["total"]).rows == [(12,)]


def test_beam_yaml(shown, runner, tmp_path, caplog):
    (example,) = shown
    (tmp_path / "events.csv").write_text("id,country\n1,NG\n")
    caplog.set_level("INFO")
    with support.serve(cwd=tmp_path) as server, runner.pipeline() as pipeline:
        expand_pipeline(pipeline, example.replace(DEFAULT_ADDRESS, server.address).code)
    assert '{"country": "NG"}' in caplog.text
