"""A read sees one version of a file, as it is stored, or fails."""

import gzip
import json
import os
import subprocess

import pytest

import support
from e2e.lake.relay import Request, forward, put_in_gcs, relayed
from e2e.lake.test_objects import key_of, preview
from runners.stores import BUCKET, s3_client


def version(letter):
    return "".join(f"{letter}{n:99}\n" for n in range(20_000)).encode()


def put_in_s3(store, url, content):
    s3_client(store.options["endpoint"]).put_object(Bucket=BUCKET, Key=key_of(url), Body=content)


def is_download(request):
    return "Range" in request.headers or request.query().get("alt") == "media"


@pytest.mark.parametrize("moment", ["within a piece", "between pieces"])
def test_an_s3_object_that_is_replaced_at_once_by_one_of_its_size(s3, moment):
    path = f"{s3.new_folder()}/a.txt"

    def replace(request):
        reads = [each for each in requests if is_download(each)]
        is_time = is_download(request) if moment == "within a piece" else request.method == "HEAD"
        if is_time and len(reads) >= 2:
            put_in_s3(s3, path, version("b"))

    put_in_s3(s3, path, version("a"))
    with relayed(s3, replace) as (store, requests):
        words = ["--limit=0", "schema=line STRING", "bundle_size_bytes=500000"]
        done = preview(path, store.options, *words, status=1)
    assert "changed" in done.stderr
    assert '"b' not in done.stdout


def test_a_gcs_object_that_is_replaced_while_it_is_read(gcs):
    path = f"{gcs.new_folder()}/a.txt"

    def replace(request):
        """A bucket without versioning forgets the generation that was replaced."""
        if is_download(request) and sum(map(is_download, requests)) > 3:
            assert "generation" in request.query()
            put_in_gcs(gcs, path, version("b"))
            return 404, ""
        return None

    put_in_gcs(gcs, path, version("a"))
    with relayed(gcs, replace) as (store, requests):
        done = preview(path, store.options, "--limit=0", "schema=line STRING", status=1)
    assert "changed while it was read" in done.stderr


@pytest.mark.parametrize("how", ["in place", "by a rename"])
def test_a_local_file_that_is_replaced_while_it_is_read(tmp_path, how):
    path = tmp_path / "a.txt"
    path.write_bytes(version("a"))
    os.utime(path, (1, 1))
    command = [support.binary(), "preview", "read_text", f"path={path}", "--limit=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, "--format=jsonl"], **pipes) as reader:
        first = reader.stdout.read(1)  # The full pipe now holds the reader back.
        if how == "in place":
            with path.open("r+b") as file:
                file.write(version("b"))
        else:
            (tmp_path / "b.txt").write_bytes(version("b"))
            (tmp_path / "b.txt").replace(path)
        rest, message = reader.communicate()
    assert b'"b' not in rest
    if how == "in place":
        assert b"changed while it was read" in message
    else:
        assert (reader.returncode, (first + rest).count(b"\n")) == (0, 20_000)


@pytest.mark.parametrize("ranges", ["honoured", "ignored"])
def test_a_gcs_object_with_a_content_encoding_is_read_whole(gcs, ranges):
    path, text = f"{gcs.new_folder()}/a.txt", version("a")
    put_in_gcs(gcs, path, gzip.compress(text))

    def transcode(request):
        """GCS expands such an object, and ignores any range, unless the client accepts gzip."""
        if is_download(request):
            if "gzip" not in request.headers.get("Accept-Encoding", ""):
                return 200, text.decode()
            if ranges == "ignored":
                del request.headers["Range"]
            return None
        status, _, content = forward(gcs, Request("GET", request.target, {}, b""))
        return status, json.dumps(json.loads(content or "{}") | {"contentEncoding": "gzip"})

    with relayed(gcs, transcode) as (store, _):
        shown = preview(path, store.options, "--limit=0").stdout
    assert [json.loads(line)["line"] for line in shown.splitlines()] == text.decode().splitlines()
