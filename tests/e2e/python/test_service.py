"""One service, given bad requests and many callers."""

import concurrent.futures
from pathlib import Path

import apache_beam as beam
import grpc
import pytest
from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_expansion_api_pb2

import tiebeam
from support import typed_rows
from tiebeam.payload import build_payload

EXPAND_METHOD = "/org.apache.beam.model.expansion.v1.ExpansionService/Expand"


@pytest.fixture(params=["shim", "stock"])
def transform(request, service):
    if request.param == "stock":
        return service.transform
    return lambda name, **options: tiebeam.Transform(
        name, expansion_service=service.address, **options
    )


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        pytest.param("fliter", {"keep": "true"}, ["fliter", "filter"], id="unknown transform"),
        pytest.param("filter:v9", {"keep": "true"}, ["v9", "filter"], id="unknown version"),
        pytest.param("filter", {"kep": "true"}, ["filter", "kep'", "keep"], id="unknown option"),
        pytest.param("filter", {}, ["filter", "keep"], id="missing option"),
        pytest.param("filter", {"keep": 1.5}, ["filter", "keep", "string"], id="wrong type"),
        pytest.param("filter", {"keep": "prise > 1"}, ["prise", "price"], id="unknown column"),
    ],
)
def test_a_bad_request_says_what_to_change(runner, service, transform, name, options, words):
    rows = typed_rows(runner.pipeline(), {"price": int}, [])
    with pytest.raises(RuntimeError) as caught:
        rows | "bad" >> transform(name, **options)
    for word in words:
        assert word in str(caught.value).lower()
    assert rows | "good" >> transform("filter", keep="price > 1")


def test_a_missing_file_is_named(runner, transform, tmp_path):
    with pytest.raises(RuntimeError, match=r"absent\.csv") as caught:
        runner.pipeline() | transform("read_csv", path=tmp_path / "absent.csv")
    assert "schema" in str(caught.value)


def test_pickled_input_is_refused_with_the_cure(runner, transform):
    untyped = runner.pipeline() | beam.Create([{"price": 1}, object()])
    with pytest.raises(
        RuntimeError, match=r"(?s)pickled.*beam\.Row.*register_row|tiebeam\.AsRows\("
    ):
        untyped | transform("filter", keep="price > 1")


def test_the_shim_raises_the_services_message_and_no_more(runner):
    with pytest.raises(tiebeam.TiebeamError, match=r"^read_csv: [^\n]*$"):
        runner.pipeline() | tiebeam.ReadCsv()


def read_request(path, column):
    request = beam_expansion_api_pb2.ExpansionRequest(namespace="test")
    request.transform.unique_name = "read"
    request.transform.spec.urn = common_urns.schematransform_based_expand.urn
    options = {"path": path, "columns": [column]}
    identifier = "beam:schematransform:tiebeam:read_csv:v1"
    request.transform.spec.payload = build_payload(identifier, None, options, Path())
    return request.SerializeToString()


def test_concurrent_callers_each_get_the_same_bytes_as_a_lone_one(service, orders):
    requests = [read_request(orders, column) for column in ("id", "item", "price", "absent")]

    def call(rounds):
        with grpc.insecure_channel(service.address) as channel:
            expand = channel.unary_unary(EXPAND_METHOD)
            return [expand(request, timeout=60) for _ in range(rounds) for request in requests]

    alone = call(1)
    assert len(set(alone)) == 4
    errors = [beam_expansion_api_pb2.ExpansionResponse.FromString(answer).error for answer in alone]
    assert list(map(bool, errors)) == [False, False, False, True]
    with concurrent.futures.ThreadPoolExecutor(16) as callers:
        for answers in callers.map(call, [10] * 16):
            assert answers == alone * 10
