"""The package shows a service the whole pipeline, when it runs and at no other time."""

import hashlib

import apache_beam as beam
import pytest
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.runner import PipelineResult, PipelineRunner, PipelineState
from apache_beam.testing.util import assert_that, equal_to

import tiebeam
from support import typed_rows
from support.pipelines import Outcome


class Recorder(tiebeam.RemoteService):
    def __init__(self, address):
        super().__init__(address)
        self.requests = []

    def optimize(self, request):
        self.requests.append(request)
        return super().optimize(request)


def positive(rows, service, label="Positive"):
    return rows | label >> tiebeam.Filter("n > 0", expansion_service=service)


def numbers(pipeline):
    return typed_rows(pipeline, {"n": int}, [(-1,), (1,)])


def test_a_service_sees_every_step_but_only_its_own_payloads(runner, service):
    first, second = Recorder(service.address), Recorder(service.address)
    pipeline = runner.pipeline()
    positive(positive(numbers(pipeline), first, "First"), second, "Second") | beam.Map(str)
    whole = pipeline.to_runner_api().components.transforms
    assert not first.requests
    pipeline.run()
    for label, recorder in (("First", first), ("Second", second)):
        (request,) = recorder.requests
        sent = request.components.transforms
        assert request.transform.spec.payload == b"rewire"
        assert {key: dict(sent[key].inputs) for key in sent} == {
            key: dict(whole[key].inputs) for key in whole
        }
        assert {t.unique_name.split("/")[0] for t in sent.values() if t.spec.payload} == {label}


@pytest.mark.parametrize(("name", "payloads"), [("DataflowRunner", [b""]), ("Interactive", [])])
def test_other_runners_get_only_what_is_safe_for_them(runner, service, name, payloads):
    def run_pipeline(_self, pipeline, _options):
        assert isinstance(pipeline.to_runner_api(), beam_runner_api_pb2.Pipeline)

    recorder = Recorder(service.address)
    pipeline = runner.pipeline()
    # Only now, since Beam looks for cloud settings when a pipeline is made with that name.
    pipeline.runner = type(name, (PipelineRunner,), {"run_pipeline": run_pipeline})()
    positive(numbers(pipeline), recorder)
    pipeline.run()
    assert [request.transform.spec.payload for request in recorder.requests] == payloads


@pytest.mark.parametrize(("end", "is_pruned"), [(9, True), (None, False)])
def test_what_a_stream_may_checkpoint_keeps_every_column(runner, end, is_pruned):
    """A checkpoint may be restored into a pipeline that reads more of them."""

    def packing(pipeline):
        steps = pipeline.to_runner_api().components.transforms.values()
        (payload,) = (step.spec.payload for step in steps if step.unique_name.endswith("PackRight"))
        return payload

    def run_pipeline(pipeline, _options):
        submitted.append(packing(pipeline))
        return PipelineResult(PipelineState.DONE)

    submitted = []
    pipeline = runner.pipeline()
    pipeline.runner.run_pipeline = run_pipeline
    rows = pipeline | tiebeam.GenerateSequence(end=end)
    table = typed_rows(pipeline, {"value": int, "unread": int}, [(1, 1)])
    {"left": rows, "right": table} | tiebeam.Join(on="value") | tiebeam.Select(["value"])
    pipeline.run()
    assert (submitted != [packing(pipeline)]) == is_pruned


@pytest.mark.parametrize("is_known", [True, False])
def test_tables_are_looked_up_only_on_runners_that_get_the_optimizer(runner, is_known):
    pipeline = runner.pipeline()
    pipeline.runner = pipeline.runner if is_known else PipelineRunner()
    {"left": numbers(pipeline), "right": numbers(pipeline)} | tiebeam.Join(on="n")
    steps = pipeline.to_runner_api().components.transforms.values()
    assert any("LookUp" in step.unique_name for step in steps) == is_known


def test_a_refusal_leaves_the_pipeline_as_it_is(runner, service):
    class Older(tiebeam.RemoteService):
        def optimize(self, request):
            request.transform.spec.urn = "tiebeam:unheard_of:v1"
            return super().optimize(request)

    assert runner.run(lambda p: positive(numbers(p), Older(service.address))).rows == [(1,)]


def test_a_join_shuffles_only_what_each_run_reads(runner):
    def shuffled_bytes():
        return Outcome([], pipeline.run()).counter("join_shuffled_bytes")

    noise = [(n, hashlib.sha256(bytes([n])).hexdigest()) for n in range(200)]
    pipeline = runner.pipeline()
    rows = typed_rows(pipeline, {"id": int, "noise": str}, noise)
    joined = {"left": rows, "right": rows} | tiebeam.Join(on="id", strategy="shuffle")
    assert_that(joined | tiebeam.Aggregate(fields="count(*) AS n"), equal_to([(200,)]))
    counting = shuffled_bytes()
    assert_that(joined, equal_to([(n, text, text) for n, text in noise]), label="Values")
    assert 0 < counting < shuffled_bytes() / 3
