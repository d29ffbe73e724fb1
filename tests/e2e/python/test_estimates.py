"""What the package tells a service about the size of each input."""

import types

import apache_beam as beam
import pytest
from apache_beam.transforms import window

import tiebeam
from support import typed_rows


class Recorder(tiebeam.RemoteService):
    """Keeps the latest request's estimates, and can put its own in the response."""

    answer = None

    def Expand(self, request):
        self.asked = {
            key.removeprefix("tiebeam:estimate:"): tuple(map(int, value.split()))
            for key, value in request.transform.annotations.items()
            if key.startswith("tiebeam:estimate:")
        }
        response = super().Expand(request)
        if self.answer is not None:
            response.transform.annotations["tiebeam:estimate:output"] = self.answer
        return response


@pytest.fixture
def recorder(service):
    return Recorder(service.address)


def two_rows(pipeline):
    """They hold four fields and five bytes of text."""
    return typed_rows(pipeline, {"n": int, "word": str}, [(1, "pen"), (2, "é")])


def estimate(recorder, rows):
    rows | tiebeam.Filter("n > 0", expansion_service=recorder)
    return recorder.asked.get("input")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (beam.WindowInto(window.FixedWindows(5)), (2, 37)),
        (beam.WindowInto(window.SlidingWindows(5, 1)), None),
        (beam.Reshuffle(), (2, 37)),
        (beam.Filter(lambda row: row.n), (2, 37)),
        (beam.Map(lambda row: beam.Row(n=int(row.n))), (2, 16)),
        (beam.Map(lambda row: beam.Row(n=int(row.n), text=str(row.word))), (2, 581)),
        (tiebeam.AsRows("n BIGINT"), (2, 16)),
        (beam.FlatMap(lambda row: [row] * 9), None),
        ("Map(in name only)" >> beam.FlatMap(lambda row: [row] * 9), None),
    ],
)
def test_estimates_pass_only_steps_that_add_no_rows(runner, recorder, step, expected):
    rows = two_rows(runner.pipeline())
    after = rows | step
    if not hasattr(after.element_type, "_fields"):
        after.element_type = rows.element_type
    assert estimate(recorder, after) == expected


def test_a_flatten_is_known_only_if_all_its_inputs_are(runner, recorder):
    rows, more = (two_rows(pipeline) for pipeline in [runner.pipeline()] * 2)
    assert estimate(recorder, (rows, more) | beam.Flatten()) == (4, 74)
    rows = two_rows(runner.pipeline())
    more = rows | beam.FlatMap(lambda row: [row]).with_output_types(rows.element_type)
    assert estimate(recorder, (rows, more) | beam.Flatten()) is None


@pytest.mark.parametrize(("answer", "expected"), [(b"7 900", {"right": (7, 900)}), (b"?", {})])
def test_a_services_estimate_goes_back_under_the_inputs_tag(runner, recorder, answer, expected):
    rows = two_rows(runner.pipeline())
    recorder.answer = answer
    right = rows | tiebeam.Filter("n > 0", expansion_service=recorder)
    {"left": rows, "right": right} | tiebeam.Join(on="n", expansion_service=recorder)
    assert recorder.asked == {"left": (2, 37), **expected}


def test_a_value_that_holds_itself_has_no_estimate(runner, recorder):
    loop = types.SimpleNamespace()
    loop.itself = loop
    rows = runner.pipeline() | beam.Create([loop]) | beam.Map(lambda _: beam.Row(n=1))
    assert estimate(recorder, rows) is None
