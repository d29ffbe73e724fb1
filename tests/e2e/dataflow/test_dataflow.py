"""What Dataflow needs, as far as Beam's own code shows it. No job is sent anywhere."""

import re

import apache_beam as beam
import pytest
from apache_beam import coders
from apache_beam.metrics.monitoring_infos import extract_distribution
from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_fn_api_pb2 as fn
from apache_beam.portability.api import beam_runner_api_pb2 as runner_api
from apache_beam.runners.pipeline_context import PipelineContext
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms import window

import support
import tiebeam
from e2e.conformance import orders, probe
from e2e.dataflow.scripted_runner import with_a_worker
from support.processes import wait_until


def translate(pipeline):
    """The job's graph, and the environment of its Tiebeam steps."""
    job = pipeline.run().job
    from apache_beam.runners.dataflow.internal import apiclient  # It needs the fixture's mocks.

    graph = job.proto_pipeline
    apiclient.Environment([], job.options, "8", "pipeline.pb", graph)  # It checks environments.
    environments = graph.components.environments.values()
    (ours,) = (each for each in environments if b"tiebeam-image" in each.payload)
    return graph, ours


def test_a_batch_job_is_translated_with_one_image(dataflow_pipeline, docker_service, tmp_path):
    orders.write_input(tmp_path)
    rows = orders.read(dataflow_pipeline, tmp_path, docker_service)
    orders.write_totals(rows, tmp_path, docker_service)
    _, environment = translate(dataflow_pipeline)
    protocols = common_urns.protocols
    assert environment.urn == common_urns.environments.DOCKER.urn
    assert protocols.WORKER_STATUS.urn in environment.capabilities
    assert protocols.MULTI_CORE_BUNDLE_PROCESSING.urn in environment.capabilities


def test_a_stream_is_translated_and_says_that_it_can_drain(dataflow_pipeline, docker_service):
    (
        dataflow_pipeline
        | docker_service.transform("generate_sequence", rate=1.0)
        | beam.WindowInto(window.FixedWindows(60))
        | "Count" >> docker_service.transform("aggregate", fields=["count(*) AS n"])
    )
    _, environment = translate(dataflow_pipeline)
    assert dataflow_pipeline.options.get_all_options()["streaming"]
    assert common_urns.sdf_components.TRUNCATE_SIZED_RESTRICTION.urn in environment.capabilities


def test_the_package_advises_the_one_environment_that_dataflow_takes(dataflow_pipeline):
    with pytest.raises(tiebeam.TiebeamError, match=r'Dataflow.*environment="docker"') as refusal:
        dataflow_pipeline | tiebeam.GenerateSequence(end=1)
    assert not re.search('"process"|tiebeam serve', str(refusal.value))


def test_dataflow_takes_no_pool(dataflow_pipeline, service):
    dataflow_pipeline | service.transform("generate_sequence", end=1)
    with pytest.raises(Exception, match=r"only execute pipeline steps in Docker"):
        translate(dataflow_pipeline)


@pytest.mark.parametrize(("options", "count"), [({"rate": 1.0}, 0), ({"end": 3}, 3)])
def test_a_drain_ends_an_endless_read_and_finishes_any_other(service, options, count):
    pipeline = beam.Pipeline(FnApiRunner(is_drain=True))
    pipeline | service.transform("generate_sequence", **options) | beam.Map(count_one)
    result = pipeline.run()
    result.wait_until_finish()
    assert support.Outcome([], result).counter("rows", "drained") == count


def count_one(_row):
    beam.metrics.Metrics.counter("drained", "rows").inc()


def window_mapping_of(graph):
    steps = graph.components.transforms.values()
    pardos = (step.spec.payload for step in steps if step.spec.urn.endswith("pardo:v1"))
    sides = (runner_api.ParDoPayload.FromString(each).side_inputs.values() for each in pardos)
    (side,) = (side for each in sides for side in each)
    return side.window_mapping_fn


def describe_mapping(runner, mapping, main_windows, side_windows):
    """Makes the runner's stage. Returns the coders of its input and output."""
    context, stage = PipelineContext(), runner.descriptor
    ends = [
        coders.WindowedValueCoder(
            coders.TupleCoder([coders.BytesCoder(), windows.get_window_coder()]),
            coders.coders.GlobalWindowCoder(),
        )
        for windows in (main_windows, side_windows)
    ]
    for name, coder in zip(("source", "sink"), ends, strict=True):
        port = fn.RemoteGrpcPort(coder_id=context.coders.get_id(coder))
        port.api_service_descriptor.url = runner.address
        stage.transforms[name].spec.urn = f"beam:runner:{name}:v1"
        stage.transforms[name].spec.payload = port.SerializeToString()
    stage.coders.MergeFrom(context.to_runner_api().coders)
    step = stage.transforms["map"]
    step.unique_name, step.spec.urn = "MapWindows", common_urns.primitives.MAP_WINDOWS.urn
    step.spec.payload = mapping.SerializeToString()
    stage.transforms["source"].outputs["out"] = step.inputs["in"] = "main"
    stage.transforms["sink"].inputs["in"] = step.outputs["out"] = "side"
    return ends


def start_bundle(runner):
    bundle = {"process_bundle_descriptor_id": runner.descriptor.id}
    runner.Control.send(fn.InstructionRequest(instruction_id="7", process_bundle=bundle))


def send_input(runner, **part):
    runner.Data.send(fn.Elements(data=[{"instruction_id": "7", "transform_id": "source", **part}]))


def status_of(runner):
    runner.WorkerStatus.send(fn.WorkerStatusRequest(id="asked"))
    answer = runner.WorkerStatus.receive()
    assert (answer.id, answer.error) == ("asked", "")
    return answer.status_info


@pytest.mark.parametrize(
    "side_windows",
    [window.GlobalWindows(), window.FixedWindows(60, offset=7), window.SlidingWindows(30, 10)],
    ids=lambda windows: type(windows).__name__,
)
def test_a_worker_maps_windows_as_beam_does(dataflow_pipeline, docker_service, side_windows):
    main_windows = window.FixedWindows(5)
    rows = dataflow_pipeline | probe.call(docker_service, "count", end=1)
    inputs = {
        "main": rows | "Main" >> beam.WindowInto(main_windows),
        "side": rows | "Side" >> beam.WindowInto(side_windows),
    }
    inputs | "Total" >> probe.call(docker_service, "side_total")
    mapping = window_mapping_of(translate(dataflow_pipeline)[0])
    asked = {bytes([n]): window.IntervalWindow(5 * n - 40, 5 * n - 35) for n in range(30)}

    with with_a_worker() as runner:
        sent, received = describe_mapping(runner, mapping, main_windows, side_windows)
        start_bundle(runner)
        elements = map(window.GlobalWindows.windowed_value, asked.items())
        send_input(runner, data=b"".join(map(sent.encode_nested, elements)))
        send_input(runner, is_last=True)
        assert runner.Control.receive().error == ""
        (output,) = runner.Data.receive().data

    answers = dict(each.value for each in received.get_impl().decode_all(output.data))
    assert answers == {nonce: earliest(side_windows, main) for nonce, main in asked.items()}


def earliest(windows, main):
    """Of the windows that hold the main one's last moment."""
    return min(windows.assign(window.WindowFn.AssignContext(main.max_timestamp())))


def test_a_mapping_without_its_windows_asks_for_a_new_expansion():
    windows = window.FixedWindows(5)
    with with_a_worker() as runner:
        mapping = runner_api.FunctionSpec(urn="beam:window_mapping_fn:tiebeam:v1")
        describe_mapping(runner, mapping, windows, windows)
        start_bundle(runner)
        assert "expand it again" in runner.Control.receive().error


def test_a_worker_reports_its_status():
    windows = window.GlobalWindows()
    mapping = runner_api.FunctionSpec(
        urn="beam:window_mapping_fn:tiebeam:v1",
        payload=windows.to_runner_api(None).SerializeToString(),
    )
    with with_a_worker() as runner:
        assert re.fullmatch(r"Tiebeam \S+, worker sdk-0-0, .* MiB\n", status_of(runner))
        describe_mapping(runner, mapping, windows, windows)
        start_bundle(runner)
        busy = r"Executor \d+, \d+ MiB: bundle 7 for \d+ s, in MapWindows\n"
        wait_until(lambda: re.search(busy, status_of(runner)))
        send_input(runner, is_last=True)
        assert runner.Control.receive().error == ""
        assert status_of(runner).endswith(" MiB: idle\n")


def test_beam_reads_the_standard_sizes_and_times(service, runner):
    def build(pipeline):
        rows = support.typed_rows(pipeline, {"text": str}, [("x" * 1000,)] * 20)
        return rows | "Cut" >> service.transform("select", fields=["substr(text, 1, 100) AS head"])

    infos = list(runner.run(build).result.monitoring_infos())
    urns = {info.urn for info in infos if info.labels["PTRANSFORM"].endswith("/Select")}
    specs = common_urns.monitoring_info_specs
    phases = specs.START_BUNDLE_MSECS, specs.PROCESS_BUNDLE_MSECS, specs.FINISH_BUNDLE_MSECS
    assert urns >= {each.spec.urn for each in (*phases, specs.TOTAL_MSECS)}
    sampled = (info for info in infos if info.urn == specs.SAMPLED_BYTE_SIZE.spec.urn)
    # The runner's length prefix, the row's header, the text's length and the text.
    assert {2 + 2 + 2 + 1000, 1 + 2 + 1 + 100} <= {extract_distribution(i)[2] for i in sampled}
