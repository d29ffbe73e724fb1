"""Files on S3 and GCS."""

import dataclasses
import io
import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from e2e.lake.relay import forward, put_in_gcs, relayed
from runners.processes import free_port
from runners.stores import BUCKET, SECRET_KEY, s3_client

ROWS = [(n, f"v {n}") for n in range(300)]


def key_of(url):
    return url.split("/", 3)[3]


def preview(path, options, *arguments, transform="read_text", **run_options):
    flags = [f"path={path}", f"storage_options={json.dumps(options)}", "--format=jsonl"]
    return support.cli("preview", transform, *flags, *arguments, **run_options)


def write(runner, service, store, name, **options):
    sink = service.transform(f"write_{name}", storage_options=store.options, **options)
    return runner.run(lambda p: support.typed_rows(p, {"n": int, "s": str}, ROWS) | sink).rows


@pytest.mark.parametrize("name", ["csv", "json", "avro", "parquet"])
@pytest.mark.parametrize("kind", ["s3", "gcs"])
def test_every_format_goes_there_and_back(runner, service, request, kind, name):
    store = request.getfixturevalue(kind)
    folder = f"{store.new_folder()}/a b+é"
    assert len(write(runner, service, store, name, path=f"{folder}/part", num_shards=2)) == 2
    options = {"path": f"{folder}/part-*", "storage_options": store.options}
    source = service.transform(f"read_{name}", bundle_size_bytes=700, **options)
    support.assert_same_rows(runner.run(lambda p: p | source).rows, ROWS)


def test_output_is_replaced_only_when_asked(runner, service, s3):
    folder = s3.new_folder()
    write(runner, service, s3, "csv", path=f"{folder}/part", num_shards=2)
    with pytest.raises(Exception, match="overwrite"):
        write(runner, service, s3, "csv", path=f"{folder}/part")
    write(runner, service, s3, "csv", path=f"{folder}/part", num_shards=1, overwrite=True)
    listing = s3_client(s3.options["endpoint"]).list_objects_v2(
        Bucket=BUCKET, Prefix=key_of(folder)
    )
    names = {os.path.basename(item["Key"]) for item in listing["Contents"]}  # noqa: PTH119
    assert names - {""} == {"part-00000-of-00001.csv", "_SUCCESS"}


@pytest.fixture
def flaky(s3):
    """The S3 store, but that the first request of each method fails; and the requests."""

    def fail_first(request):
        is_first = sum(each.method == request.method for each in requests) == 1
        return (503, "") if is_first else None

    with relayed(s3, fail_first) as (store, requests):
        yield store, requests


def test_a_large_file_travels_in_parts_that_are_retried(runner, service, s3, flaky, tmp_path):
    store, requests = flaky
    table = pa.table({"n": range(24), "raw": [os.urandom(1 << 20) for _ in range(24)]})
    pq.write_table(table, tmp_path / "in.parquet")
    source = service.transform("read_parquet", path=tmp_path / "in.parquet")
    options = {"path": f"{s3.new_folder()}/part", "compression": "none"}
    sink = service.transform("write_parquet", storage_options=store.options, **options)
    [(path, *_)] = runner.run(lambda p: p | "read" >> source | "write" >> sink).rows
    assert any("partNumber=2" in request.target for request in requests)
    stored = s3_client(s3.options["endpoint"]).get_object(Bucket=BUCKET, Key=key_of(path))
    assert pq.read_table(io.BytesIO(stored["Body"].read())).equals(table)

    shown = preview(path, store.options, "columns=n", "--limit=0", transform="read_parquet")
    assert [json.loads(line)["n"] for line in shown.stdout.splitlines()] == list(range(24))
    ranges = [request.headers["Range"] for request in requests]
    spans = [span.removeprefix("bytes=").split("-") for span in ranges if span]
    assert 0 < sum(int(last) - int(first) for first, last in spans) < stored["ContentLength"] / 4


def write_past_copy_limit(runner, service, s3, tmp_path, fault):
    """Write 12 MB to a store that copies no part file whole. `fault` sees the other requests."""

    def refuse_whole_copy(request):
        is_whole = "x-amz-copy-source" in request.headers and "partNumber" not in request.target
        if is_whole and "part-0" in request.target:
            return 400, "<Error><Code>InvalidRequest</Code><Message>Too large</Message></Error>"
        return fault(request)

    text = "".join(f"{n:999}\n" for n in range(12_000))
    (tmp_path / "in.txt").write_text(text)
    source = service.transform("read_text", path=tmp_path / "in.txt", bundle_size_bytes=1 << 30)
    with relayed(s3, refuse_whole_copy) as (store, _):
        path = f"{s3.new_folder()}/a b+é/part"
        sink = service.transform("write_text", path=path, storage_options=store.options)
        [(path, *_)] = runner.run(lambda p: p | "read" >> source | "write" >> sink).rows
    return path, text


def test_a_file_that_is_too_large_to_copy_is_committed_in_parts(runner, service, s3, tmp_path):
    spans = []

    def fail_second_part_late(request):
        if span := request.headers["x-amz-copy-source-range"]:
            spans.append(span)
            if len(spans) == 2:
                return 200, "<Error><Code>InternalError</Code></Error>"
        return None

    path, text = write_past_copy_limit(runner, service, s3, tmp_path, fail_second_part_late)
    client = s3_client(s3.options["endpoint"])
    assert client.get_object(Bucket=BUCKET, Key=key_of(path))["Body"].read() == text.encode()
    assert spans == ["bytes=0-5242879", *["bytes=5242880-10485759"] * 2, "bytes=10485760-11999999"]
    left = client.list_objects_v2(Bucket=BUCKET, Prefix=key_of(path).split("/")[0])["Contents"]
    assert [item["Key"] for item in left if item["Size"] > 1000] == [key_of(path)]


def test_a_copy_in_parts_that_fails_leaves_no_upload(runner, service, s3, tmp_path):
    def refuse_second_part(request):
        is_second = "part-0" in request.target and "partNumber=2" in request.target
        return (418, "") if is_second else None

    with pytest.raises(RuntimeError, match=r"Too large; then, copying in parts: .* status 418"):
        write_past_copy_limit(runner, service, s3, tmp_path, refuse_second_part)
    assert "Uploads" not in s3_client(s3.options["endpoint"]).list_multipart_uploads(Bucket=BUCKET)


def test_a_file_that_is_read_in_order_takes_few_requests(s3, flaky):
    store, requests = flaky
    path, lines = f"{s3.new_folder()}/a.txt", [f"{n:999}" for n in range(20_000)]
    client = s3_client(s3.options["endpoint"])
    client.put_object(Bucket=BUCKET, Key=key_of(path), Body="\n".join(lines).encode())
    shown = preview(path, store.options, "--limit=0", "bundle_size_bytes=99999999").stdout
    assert [json.loads(line)["line"] for line in shown.splitlines()] == lines
    assert sum(request.method == "GET" for request in requests) < 25


def test_a_listing_goes_past_its_first_page(s3):
    folder, client = s3.new_folder(), s3_client(s3.options["endpoint"])
    for n in range(1005):
        client.put_object(Bucket=BUCKET, Key=f"{key_of(folder)}/{n:04}", Body=b"%d" % n)
    lines = preview(f"{folder}/100*", s3.options).stdout.splitlines()
    assert [json.loads(line)["line"] for line in lines] == [str(n) for n in range(1000, 1005)]


@pytest.mark.parametrize("way", ["in pages", "through Arrow"])
def test_gcs_folders_are_found_without_markers(gcs, way):
    folder = gcs.new_folder()
    names = ["a.txt", "b é/b.txt", "b é/c/c.txt", "d/d.txt"]
    for name in names:
        put_in_gcs(gcs, f"{folder}/{name}", name.encode())

    def answer_listing(request):
        """Folders come on a second page. Or else the request is refused."""
        if "delimiter" not in request.query() or not request.query()["prefix"].endswith("/"):
            return None
        if way == "through Arrow":
            return 400, ""
        first = dataclasses.replace(request, target=request.target.partition("&pageToken")[0])
        page = json.loads(forward(gcs, first)[2])
        if request.query().get("pageToken") == "2 +&":
            return 200, json.dumps({"prefixes": page.get("prefixes", [])})
        return 200, json.dumps({"items": page.get("items", []), "nextPageToken": "2 +&"})

    with relayed(gcs, answer_listing) as (store, requests):
        lines = preview(folder, store.options).stdout.splitlines()
    assert sorted(json.loads(line)["line"] for line in lines) == names
    assert any("includeTrailingDelimiter" in each.query() for each in requests) == ("Arrow" in way)


@pytest.mark.parametrize("kind", ["s3", "gcs"])
def test_an_overwrite_finds_the_old_files_despite_a_doubled_slash(runner, service, request, kind):
    store = request.getfixturevalue(kind)
    folder = store.new_folder()
    for shards in (2, 1):
        options = {"path": f"{folder}//part", "num_shards": shards, "overwrite": True}
        write(runner, service, store, "json", **options)
    assert len(preview(folder, store.options, "--limit=0").stdout.splitlines()) == len(ROWS)


def test_two_endpoints_for_gcs_are_refused(gcs):
    with relayed(gcs, lambda _: None) as (other, requests):
        env = os.environ | {"CLOUD_STORAGE_EMULATOR_ENDPOINT": other.options["endpoint"]}
        stderr = preview(gcs.new_folder(), gcs.options, env=env, status=1).stderr
    assert "'endpoint' differs from CLOUD_STORAGE_EMULATOR_ENDPOINT" in stderr
    assert not requests


def test_a_session_token_is_never_ignored(s3):
    options = {"endpoint": s3.options["endpoint"], "anonymous": "true", "token": "hunter2"}
    assert "'token' needs 'access_key_id'" in preview(s3.new_folder(), options, status=1).stderr


def test_keys_may_come_from_the_environment(s3):
    path = f"{s3.new_folder()}/a.txt"
    s3_client(s3.options["endpoint"]).put_object(Bucket=BUCKET, Key=key_of(path), Body=b"hello")
    names = {"endpoint": "ENDPOINT_URL"}
    variables = {f"AWS_{names.get(k, k.upper())}": v for k, v in s3.options.items()}
    assert "hello" in preview(path, {}, env=os.environ | variables).stdout


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "no file matches s3://tests/"),
        ({"secret_access_key": "hunter2"}, "status 403: SignatureDoesNotMatch"),
        ({"endpoint": f"http://127.0.0.1:{free_port()}"}, "Failed to connect to 127.0.0.1"),
        # The second fault keeps this from connecting anywhere, should the first go unnoticed.
        ({"endpoint": "", "anonymous": "maybe"}, "'endpoint' is empty"),
        ({"secret": "hunter2"}, "unknown storage option 'secret'"),
    ],
)
def test_failures_name_the_cause_and_no_secret(s3, changes, message):
    path = f"{s3.new_folder()}/a.csv"
    stderr = preview(path, s3.options | changes, transform="read_csv", status=1).stderr
    assert message in stderr
    assert "hunter2" not in stderr
    assert SECRET_KEY not in stderr
