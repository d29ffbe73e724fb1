"""Embedding the output of `tiebeam expand --format pb`."""

from decimal import Decimal

import apache_beam as beam
import pytest
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.transforms import environments, trigger

import tiebeam
from support import assert_same_rows, cli, typed_rows

SCHEMA = "id BIGINT NOT NULL, price DOUBLE"
FIELDS = {"id": int, "price": float | None}


@pytest.fixture(scope="module")
def precompile(tmp_path_factory):
    def save(name, *arguments):
        path = tmp_path_factory.mktemp("saved") / f"{name}.pb"
        path.write_bytes(cli("expand", name, *arguments, "--format", "pb", text=False).stdout)
        return path

    return save


@pytest.fixture(scope="module")
def expensive(precompile):
    return precompile("filter", "keep=price > 10", "--input", SCHEMA)


@pytest.mark.portable
def test_files_embedded_twice_in_one_pipeline(runner, precompile, expensive):
    total = precompile("aggregate", "fields=sum(price) AS total", "--input", SCHEMA)

    def build(pipeline):
        inputs = {"a": [(1, 5.0), (2, 20.0), (3, None), (4, 11.0)], "b": [(5, 50.0)]}
        return {
            tag: typed_rows(pipeline, FIELDS, rows)
            | f"filter {tag}" >> tiebeam.Precompiled(expensive)
            | f"total {tag}" >> tiebeam.Precompiled(total)
            for tag, rows in inputs.items()
        }

    assert runner.run(build).rows == {"a": [(31.0,)], "b": [(50.0,)]}


def test_a_source_and_a_join_among_live_expansions(runner, precompile, orders):
    schema = "id BIGINT, item STRING"
    read = precompile("read_csv", f"path={orders}", "columns=id", "columns=item")
    join = precompile("join", "on=id", "--input", f"left={schema}", "--input", f"right={SCHEMA}")

    def build(pipeline):
        left = pipeline | tiebeam.Precompiled(read) | tiebeam.Filter("id > 1")
        right = typed_rows(pipeline, FIELDS, [(1, 1.0), (2, 2.5)])
        return {"left": left, "right": right} | tiebeam.Precompiled(join)

    assert_same_rows(runner.run(build).rows, [(2, "ink", 2.5)])
    with pytest.raises(tiebeam.TiebeamError, match=r"needs the inputs \['left', 'right'\]"):
        typed_rows(runner.pipeline(), FIELDS, []) | tiebeam.Precompiled(join)


def test_it_shares_the_services_environment_and_so_can_fuse(runner, expensive):
    pipeline = runner.pipeline()
    typed_rows(pipeline, FIELDS, []) | tiebeam.Precompiled(expensive) | tiebeam.Filter("id > 0")
    transforms = pipeline.to_runner_api().components.transforms
    used = {t.environment_id for name, t in transforms.items() if name.startswith("external_")}
    assert len(used - {""}) == 1


def test_building_needs_no_service_and_no_program(python, runner, service, expensive):
    probe = runner.pipeline()
    probe | service.transform("generate_sequence", start=0, end=1)
    found = probe.to_runner_api().components.environments.values()
    (pool,) = (
        beam_runner_api_pb2.ExternalPayload.FromString(e.payload)
        for e in found
        if "external" in e.urn
    )
    script = f"""if True:
        import support, tiebeam
        from apache_beam.transforms.environments import ExternalEnvironment
        pool = ExternalEnvironment({pool.endpoint.url!r}, {dict(pool.params)!r})
        embedded = tiebeam.Precompiled({str(expensive)!r}, environment=pool)
        fields, rows = dict(id=int, price=float | None), [(1, 5.0), (2, 20.0)]
        print(support.Runner().run(lambda p: support.typed_rows(p, fields, rows) | embedded).rows)
    """
    assert python("-c", script, env={"TIEBEAM_BINARY": "/absent"}).stdout == "[(2, 20.0)]\n"


@pytest.mark.parametrize(
    ("environment", "urn"),
    [
        (environments.DockerEnvironment("chosen"), "beam:env:docker:v1"),
        (environments.ProcessEnvironment("chosen"), "beam:env:process:v1"),
    ],
)
def test_the_environment_is_the_callers(runner, expensive, environment, urn):
    pipeline = runner.pipeline()
    typed_rows(pipeline, FIELDS, []) | tiebeam.Precompiled(expensive, environment=environment)
    found = pipeline.to_runner_api().components.environments.values()
    assert [e.urn for e in found if b"chosen" in e.payload] == [urn]


def unbounded(rows):
    rows.is_bounded = False
    return rows


def early(rows):
    return rows | beam.WindowInto(
        beam.window.GlobalWindows(),
        trigger=trigger.Repeatedly(trigger.AfterCount(1)),
        accumulation_mode=trigger.AccumulationMode.DISCARDING,
    )


@pytest.mark.parametrize(
    ("fields", "change", "reason"),
    [
        (
            {"id": int, "price": float},
            None,
            r"DOUBLE\), not \(id BIGINT NOT NULL, price DOUBLE NOT",
        ),
        ({"price": float | None, "id": int}, None, r"not \(price DOUBLE, id"),
        (FIELDS, lambda rows: rows | beam.Map(lambda row: object()), "cannot tell the columns"),
        (FIELDS, lambda rows: rows | beam.WindowInto(beam.window.FixedWindows(60)), "size 60s"),
        (FIELDS, early, "needs trigger default"),
        (FIELDS, unbounded, "BOUNDED, not UNBOUNDED"),
    ],
)
def test_another_input_is_refused(runner, expensive, fields, change, reason):
    rows = typed_rows(runner.pipeline(), fields, [])
    with pytest.raises(tiebeam.TiebeamError, match=rf"filter\.pb.*{reason}"):
        (change(rows) if change else rows) | tiebeam.Precompiled(expensive)


def test_a_decimal_must_have_the_same_precision_and_scale(runner, precompile):
    saved = precompile("filter", "keep=true", "--input", "price DECIMAL(9,2)")

    def embed(given):
        rows = typed_rows(runner.pipeline(), FIELDS, [])
        rows | tiebeam.Select(f"CAST(price AS {given}) AS price") | tiebeam.Precompiled(saved)

    embed("DECIMAL(9,2)")
    with pytest.raises(tiebeam.TiebeamError, match=r"DECIMAL\(9,2\)\), not \(price DECIMAL\(9,5"):
        embed("DECIMAL(9,5)")


def test_pythons_own_decimals_fit_a_plain_decimal(runner, precompile):
    saved = precompile("filter", "keep=price > 1", "--input", "price DECIMAL")
    fields, rows = {"price": Decimal | None}, [(Decimal("0.5"),), (Decimal("1.25"),)]
    kept = runner.run(lambda p: typed_rows(p, fields, rows) | tiebeam.Precompiled(saved)).rows
    assert kept == rows[1:]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda saved: b"id,price\n", "not written by `tiebeam expand"),
        (lambda saved: saved.replace(b" 1\n", b" 2\n", 1), "version 2: upgrade"),
        (lambda saved: saved[: len(saved) // 2], "damaged"),
        (lambda saved: saved.partition(b"\n")[0], "damaged"),
    ],
)
def test_another_file_is_refused(runner, expensive, tmp_path, damage, reason):
    path = tmp_path / "other.pb"
    path.write_bytes(damage(expensive.read_bytes()))
    with pytest.raises(tiebeam.TiebeamError, match=rf"other\.pb.*{reason}"):
        typed_rows(runner.pipeline(), FIELDS, []) | tiebeam.Precompiled(path)
