"""The example of docs/delta.md."""

import datetime

from e2e.lake.delta_helpers import their_rows


def test_copying_a_days_clicks(shown):
    copy, look = shown
    copy.run()
    assert their_rows("clicks", "SELECT country, day FROM t") == [("NG", datetime.date(2031, 2, 3))]
    assert {"NG", "2031-02-03", "WRITE"} <= set(look.run().split())
