"""Whether Tiebeam's rows are DuckDB's: exactly, but for the last digits of a float."""

import collections
import math
import shlex
from decimal import Decimal

from e2e.query.engines import QueryError, command_words, tiebeam_rows


def _same(found, wanted):
    match found, wanted:
        case list(), list():
            return len(found) == len(wanted) and all(map(_same, found, wanted))
        case dict(), dict():
            return _same(*([list(pair) for pair in each.items()] for each in (found, wanted)))
        case Decimal() | float(), float():
            return math.isclose(found, wanted, rel_tol=1e-9, abs_tol=1e-12)
        case Decimal() | int(), Decimal() | int() if bool not in (type(found), type(wanted)):
            scales = {Decimal(number).as_tuple().exponent for number in (found, wanted)}
            return found == wanted and len(scales) == 1
    return type(found) is type(wanted) and found == wanted


def _rough(value):
    """Nearly always equal for values that are the same."""
    match value:
        case list():
            return tuple(map(_rough, value))
        case dict():
            return _rough(list(value.values()))
        case Decimal() | float() | int():
            return float(f"{float(value):.7g}")
    return value


def _take(rows, found):
    for place, wanted in enumerate(rows):
        if _same(found, wanted):
            del rows[place]
            return True
    return False


def difference(found, wanted, is_ordered=False):
    """None, or a description."""
    buckets = collections.defaultdict(list)
    for row in wanted:
        buckets[_rough(row)].append(row)
    extra = [row for row in found if not _take(buckets[_rough(row)], row)]
    absent = [row for rows in buckets.values() for row in rows]
    if len(extra) == len(absent) <= 1000:
        extra = [row for row in extra if not _take(absent, row)]
    if extra or absent:
        return (
            f"got {len(found)} rows, expected {len(wanted)}\n"
            f"unexpected: {extra[:5]}\nmissing: {absent[:5]}"
        )
    if is_ordered and not _same(found, wanted):
        return f"the rows are in another order\ngot: {found[:10]}\nexpected: {wanted[:10]}"
    return None


def fault_in(sql, wanted, options, is_ordered=False):
    """None if Tiebeam gives the `wanted` rows. Otherwise what is wrong, and a command to paste."""
    try:
        fault = difference(tiebeam_rows(sql, **options), wanted, is_ordered)
    except QueryError as error:
        fault = str(error)
    return fault and f"{fault}\n\n{shlex.join(['tiebeam', *command_words(sql, options)])}"
