"""The manual's pipelines and commands that need no connector."""

import subprocess
import sys
from pathlib import Path

import fastavro
import pytest
from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_runner_api_pb2

import support
import tiebeam
from support import manual

DEFAULT_ADDRESS = "127.0.0.1:8197"


@pytest.mark.parametrize("block", manual.marked("run"), ids=str)
def test_a_block_runs_as_it_is(block, like_a_reader):
    block.run()


def test_a_row_that_overflows(shown):
    message, example = shown
    assert message.code in example.run()


def test_converting_sales(shown):
    preview, convert = shown
    assert preview.run().split()[-4:] == ["NG", "17", "DE", "4"]
    assert convert.run() == ""
    (written,) = Path("out/country=NG").glob("part-*.avro")
    with written.open("rb") as file:
        assert list(fastavro.reader(file)) == [{"units": 17}]


def test_precompiling(shown):
    save, embed = shown
    save.run()
    assert embed.run()


def test_a_default_service(shown):
    (example,) = shown
    support.build_plugin(support.ROOT / "examples/plugin/words.c", "words.so")
    assert example.run() == ""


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


def test_stock_beam(shown, service, tmp_path):
    (example,) = shown
    (tmp_path / "events.csv").write_text("cost_micros\n5\n7\n")
    example = example.replace(DEFAULT_ADDRESS, service.address).replace("/data", tmp_path)
    assert example.run() == "12\n"


def test_beam_yaml(shown, tmp_path):
    (example,) = shown
    (tmp_path / "events.csv").write_text("id,country\n1,NG\n")
    command = [sys.executable, "-m", "apache_beam.yaml.main", "--yaml_pipeline_file=example.yaml"]
    with support.serve(cwd=tmp_path) as server:
        Path("example.yaml").write_text(example.replace(DEFAULT_ADDRESS, server.address).code)
        done = subprocess.run(
            [*command, "--runner=FnApiRunner"],
            env=manual.reader_environment(),
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    assert '{"country": "NG"}' in done.stderr
