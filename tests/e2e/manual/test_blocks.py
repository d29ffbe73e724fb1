"""The reader of the manual's blocks misses none, and notices one that is wrong."""

import pytest

from support import manual


def test_every_kind_of_fence_is_found():
    page = "```\na\n```\n- item\n  ```c\n  b\n  ```\n<!-- from: x -->\n~~~sh\nc\n~~~\n"
    found = [(b.line, b.language, b.code.strip(), b.subject) for b in manual.parse("page", page)]
    assert found == [(1, "", "a", None), (5, "c", "b", None), (9, "sh", "c", "x")]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\nfalse\ntrue\n```", "failed"),
        ("```python\nbeam.Row()\n```", "name 'beam' is not defined"),
        ("```python\nimport support\n```", "No module named 'support'"),
        ("```console\n$ echo a\na\n$ echo b\nc\n```", "but prints:\nb"),
        ("```console\n$ echo a\n```", "but prints:\na"),
        ("```console\n$ echo a; false\na\n```", "failed"),
        ("```python\nprint(1)\n```\n\n<!-- output -->\n```text\n2\n```", "but prints:\n1"),
        ("```c\nint x;\n```", "cannot be run"),
    ],
)
def test_a_wrong_block_fails(text, complaint):
    (block,) = manual.parse("page", f"<!-- run -->\n{text}\n")
    with pytest.raises(AssertionError, match=complaint):
        block.run()
