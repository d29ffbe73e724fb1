import sys
from unittest import mock

import apache_beam as beam
import google
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.dataflow.dataflow_runner import DataflowRunner

import support
from e2e.conformance.conftest import probe_plugin  # noqa: F401

# All that Beam's Dataflow client imports to reach Google. With mocks in their place, no code that
# could look for credentials, or call a server, is even loaded.
_GOOGLE_CLIENTS = (
    "google.api_core",
    "google.auth",
    "google.auth.credentials",
    "google.cloud",
    "apache_beam.internal.gcp.auth",
    "apache_beam.io.gcp.gcsfilesystem",
    "apache_beam.io.gcp.gcsio",
)


@pytest.fixture
def dataflow_pipeline(monkeypatch, tmp_path):
    """Running it translates the job, and gives that as the result's `job`."""
    for name in _GOOGLE_CLIENTS:
        monkeypatch.setitem(sys.modules, name, mock.MagicMock())
    monkeypatch.setattr(google, "auth", sys.modules["google.auth"], raising=False)
    options = PipelineOptions(
        [],
        dry_run=True,
        no_auth=True,
        dataflow_endpoint="http://localhost:1",  # With this, Beam does not check the buckets.
        project="none",
        region="none",
        temp_location=str(tmp_path),
        sdk_location="container",
        sdk_container_image="python-image",
    )
    return beam.Pipeline(DataflowRunner(), options)


@pytest.fixture(scope="session")
def docker_service(probe_plugin):  # noqa: F811
    flags = ("--environment", "docker", "--image", "tiebeam-image", "--plugin", probe_plugin)
    with support.serve(*flags) as service:
        yield service
