"""A query hands its `storage_options` to its readers, and a reference stays one."""

import os

import pytest

import support
import tiebeam
from runners import stores


def test_a_query_reads_a_bucket_with_keys_that_stay_out_of_the_pipeline(runner, s3):
    folder = s3.new_folder()
    writer = tiebeam.WriteParquet(f"{folder}/part", storage_options=s3.options)
    runner.run(lambda p: p | tiebeam.GenerateSequence(end=5) | writer)
    sql = f"SELECT sum(value)::BIGINT AS n FROM read_parquet('{folder}/')"
    options = s3.options | {"secret_access_key": "env:BUCKET_KEY"}
    with support.serve(env={"BUCKET_KEY": stores.SECRET_KEY}) as service:
        query = service.transform("query", sql=sql, storage_options=options)
        assert runner.run(lambda p: p | query).rows == [(10,)]
        wrong = options | {"secret_access_key": "wrong"}
        with pytest.raises(RuntimeError, match="read_parquet"):
            runner.pipeline() | service.transform("query", sql=sql, storage_options=wrong)

    # Saving fails if any transform, a reader too, holds a secret that is not a reference.
    references = {f"KEY_{name}": value for name, value in s3.options.items()}
    words = [f"storage_options={name}=env:KEY_{name}" for name in s3.options]
    words = ["expand", "query", f"sql={sql}", *words, "--format=pb"]
    saved = support.cli(*words, env=os.environ | references, text=False).stdout
    assert b"env:KEY_secret_access_key" in saved
    assert stores.SECRET_KEY.encode() not in saved
