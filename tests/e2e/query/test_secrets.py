"""SQL and its parameters are stored and shown by a runner, so they may hold no secret."""

import pytest

import support


@pytest.mark.parametrize(
    ("call", "option"),
    [
        ("read_sql('sqlite:///a.db', \"table\" = 't', password = 'hunter2')", "password"),
        ("read_sql('sqlite:///a.db', \"table\" = 't', password = $word)", "password"),
        ("read_sql('postgresql://me:hunter2@127.0.0.1:1/d', \"table\" = 't')", "url"),
        ("read_sql('postgresql://127.0.0.1:1/d?password=hunter2', \"table\" = 't')", "url"),
        (
            "read_csv('a.csv', storage_options = {'secret_access_key': 'hunter2'})",
            "storage_options",
        ),
    ],
)
def test_a_literal_secret_is_refused_and_not_shown(call, option):
    words = ["expand", "query", f"sql=FROM {call}", "parameters=word=hunter2"]
    message = support.cli(*words, status=1).stderr
    assert f"{option} holds a secret" in message
    assert "hunter2" not in message
