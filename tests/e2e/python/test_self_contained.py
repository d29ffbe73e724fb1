"""A Python program needs nothing but the package: no Java, no Docker, no download."""

import textwrap

import pytest

READ_THREE_LINES = """
    import sys

    def forbid_downloads(event, arguments):
        if event in ("urllib.Request", "http.client.connect"):
            print("download:", arguments)

    sys.addaudithook(forbid_downloads)
    import support, tiebeam

    path, name, endpoint = sys.argv[1:]
    runner = support.Runner(name, endpoint or None)
    print(sorted(runner.run(lambda p: p | tiebeam.ReadText(path)).rows))
"""


@pytest.mark.portable
@pytest.mark.full("flink", "spark")
def test_reading_needs_no_other_program_and_fills_no_cache(python, runner, tmp_path):
    lines, home, programs = tmp_path / "lines.txt", tmp_path / "home", tmp_path / "bin"
    lines.write_text("a\nb\nc\n")
    home.mkdir()
    programs.mkdir()
    for name in ("java", "docker", "go", "curl", "wget"):
        (programs / name).write_text(f'#!/bin/sh\n: > "$HOME/{name} was called"\n')
        (programs / name).chmod(0o755)

    done = python(
        *("-c", textwrap.dedent(READ_THREE_LINES), lines, runner.name, runner.endpoint or ""),
        env={"PATH": str(programs), "HOME": str(home), "XDG_CACHE_HOME": str(home)},
    )
    assert done.stdout == "[('a',), ('b',), ('c',)]\n"
    assert list(home.iterdir()) == []


def test_a_python_server_that_the_tests_start_stays_on_loopback(python):
    script = """
        import grpc, concurrent.futures, sitecustomize
        server = grpc.server(concurrent.futures.ThreadPoolExecutor())
        # Whatever is broken, nothing is bound.
        assert server.add_insecure_port.__module__ == "sitecustomize"
        sitecustomize._add_port = lambda server, address: print(address)
        server.add_insecure_port("[::]:0")
    """
    assert python("-c", textwrap.dedent(script)).stdout == "127.0.0.1:0\n"
