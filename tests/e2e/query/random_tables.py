"""Seeded tables with nulls, NaN, signed zeros, a hot key, mixed case, and no rows."""

import random

from e2e.query import engines

SIZES = {"hot": 90, "even": 40, "tiny": 4, "vacant": 0}
# Each column's kind. The floats add up exactly, in any order.
KINDS = {
    "id": "int",
    "k": "int",
    "j": "int",
    "x": "float",
    "d": "decimal",
    "s": "text",
    "c": "collated",
    "t": "date",
    "b": "bool",
}
SCHEMA = "id BIGINT, k INT, j SMALLINT, x DOUBLE, d DECIMAL(9,2), s TEXT, c TEXT, t DATE, b BOOLEAN"
FLOATS = ["0.0", "-0.0", "nan", "-nan", "inf", "-inf", "1.0", "1.5", "-2.25", "3.0", "7.0"]
WORDS = ["", "a", "A", "b", "B", "ab", "aB", "Ab", "é", "a rather longer piece of text"]


def _row(chance, name, number):
    is_hot = name == "hot" and chance.random() < 0.7
    values = [
        chance.randrange(12),
        chance.randrange(-2, 4),
        chance.choice(FLOATS),
        chance.randrange(-8, 20) / 4,
        chance.choice(WORDS),
        chance.choice(WORDS),
        f"2031-0{chance.randint(1, 3)}-0{chance.randint(1, 4)}",
        chance.random() < 0.5,
    ]
    values = [None if chance.random() < 0.12 else value for value in values]
    return [number, 7 if is_hot else values[0], *values[1:]]


def write(seed, folder):
    """Returns each table's path, by name."""
    chance = random.Random(seed)
    with engines.connect() as database:
        for name, size in SIZES.items():
            database.execute(f"CREATE TABLE {name} ({SCHEMA})")
            for number in range(size):
                cells = ("NULL" if v is None else f"'{v}'" for v in _row(chance, name, number))
                database.execute(f"INSERT INTO {name} VALUES ({', '.join(cells)})")
        return {name: engines.write_table(database, name, folder / name) for name in SIZES}
