import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support


@pytest.fixture(scope="session")
def numbers(tmp_path_factory):
    """A call that reads `n` from 0 to 999, `k` and `word`, from four files of five row groups."""
    folder = tmp_path_factory.mktemp("numbers")
    for start in range(0, 1000, 250):
        ns = range(start, start + 250)
        table = pa.table({"n": ns, "k": [n % 10 for n in ns], "word": [f"w{n}" for n in ns]})
        pq.write_table(table, folder / f"{start}.parquet", row_group_size=50)
    return f"read_parquet('{folder}')"


@pytest.fixture(scope="session")
def plugins(tmp_path_factory):
    """A folder with the function `luhn`, the reader `read_squares` and the format `sorted`."""
    folder = tmp_path_factory.mktemp("plugins")
    for source in ("examples/plugin/example", "tests/plugins/tables"):
        source = support.ROOT / source
        support.build_plugin(source, folder / f"{source.stem}.so")
    return folder
