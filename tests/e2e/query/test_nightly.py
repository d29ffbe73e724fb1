"""The nightly report of examples/, run as its page says, against plain DuckDB."""

import csv
import subprocess
import sys

import support
from e2e.query import engines

EXAMPLES = support.ROOT / "examples"


def test_the_report_is_duckdbs_and_in_order(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "nightly_data.py", tmp_path], check=True)
    job = [sys.executable, EXAMPLES / "python/nightly.py", tmp_path, "--runner=FnApiRunner"]
    subprocess.run(job, check=True)
    files = sorted(tmp_path.glob("report*"))
    found = [row for file in files for row in list(csv.reader(file.read_text().splitlines()))[1:]]

    sql = (EXAMPLES / "python/nightly.sql").read_text()
    for name, value in {
        "folder": tmp_path,
        "zone": "America/New_York",
        "since": "2031-03-08",
    }.items():
        sql = sql.replace(f"${name}", engines.quoted(value))
    with engines.connect() as database:
        wanted = engines.ask_duckdb(database, sql).rows
    # Each of four days has three regions of three categories and a total, and a total of its own.
    assert len(wanted) == 4 * (3 * 4 + 1)
    assert found == [["" if value is None else str(value) for value in row] for row in wanted]
