"""The example plugins, in real pipelines."""

import collections

import pytest

import support

PAIRS = {"key": str, "value": int}


@pytest.mark.portable
@pytest.mark.full("flink", "spark")
def test_each_example_without_state_runs(runner, call):
    def build(p):
        lines = support.typed_rows(p, {"line": str}, [("tie  the beam",), ("",)])
        pairs = support.typed_rows(p, PAIRS, [("a", 5), ("a", -2), ("a", 1), ("b", 7)])
        cards = support.typed_rows(p, {"number": str}, [("79927398713",), ("79927398714",)])
        reals = support.typed_rows(
            p, {"key": str, "value": float | None}, [("a", 1.5), ("b", None)]
        )
        return {
            "scale": reals | call("scale", factor=2.0),
            "words": lines | call("words"),
            "primes": p | call("primes", below=30),
            "spread": pairs | call("spread"),
            "valid": cards | call("filter", keep="luhn(number)"),
        }

    rows = runner.run(build).rows
    assert sorted(rows["words"]) == [("beam",), ("the",), ("tie",)]
    assert sorted(prime for (prime,) in rows["primes"]) == [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]
    assert sorted(rows["spread"]) == [("a", 7), ("b", 0)]
    assert sorted(rows["scale"]) == [("a", 3.0), ("b", None)]
    assert rows["valid"] == [("79927398713",)]


@pytest.mark.portable
def test_batch_fills_arrays_from_state_and_flushes_the_rest_on_its_timer(runner, call):
    pairs = [("a", n) for n in range(7)] + [("b", 100)]
    rows = runner.run(lambda p: support.typed_rows(p, PAIRS, pairs) | call("batch", size=3)).rows
    assert sorted((key, len(items)) for key, items in rows) == [
        ("a", 1),
        ("a", 3),
        ("a", 3),
        ("b", 1),
    ]
    assert sorted((key, item) for key, items in rows for item in items) == pairs


def test_smaller_ranges_give_more_bundles_and_each_line_once(runner, call, tmp_path):
    lines = [f"line {n}" for n in range(2000)]
    path = tmp_path / "lines.txt"
    path.write_text("\n".join(lines))

    def count_bundles(size):
        read = call("read_text", path=path, bundle_size_bytes=size)
        # FnApiRunner makes at most one bundle for each worker.
        rows = runner.run(lambda p: p | read | call("tag_bundle"), direct_num_workers=4).rows
        assert collections.Counter(line for line, _ in rows) == collections.Counter(lines)
        return len({bundle for _, bundle in rows})

    assert count_bundles(1 << 20) == 1
    assert count_bundles(500) == 4
