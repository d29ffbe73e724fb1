"""The nightly report of examples/, run as its page says, against plain DuckDB."""

import csv

import support
from e2e.query import engines

EXAMPLES = support.ROOT / "examples"


def test_the_report_is_duckdbs_and_in_order(shown, tmp_path):
    (commands,) = shown
    (tmp_path / "examples").symlink_to(EXAMPLES)
    commands.replace("--zone", "--runner FnApiRunner --zone").run()
    folder = tmp_path / "data"
    files = sorted(folder.glob("report*"))
    found = [row for file in files for row in list(csv.reader(file.read_text().splitlines()))[1:]]

    sql = (EXAMPLES / "python/nightly.sql").read_text()
    for name, value in {
        "folder": folder,
        "zone": "America/New_York",
        "since": "2031-03-08",
    }.items():
        sql = sql.replace(f"${name}", engines.quoted(value))
    with engines.connect() as database:
        wanted = engines.ask_duckdb(database, sql).rows
    # Each of four days has three regions of three categories and a total, and a total of its own.
    assert len(wanted) == 4 * (3 * 4 + 1)
    assert found == [["" if value is None else str(value) for value in row] for row in wanted]
