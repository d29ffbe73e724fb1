"""Random rows and well-typed random expressions that Tiebeam and DuckDB both accept."""

import random
import re

import tiebeam
from support import typed_rows

# Each column starts as text, so that both engines give it exactly the same type.
COLUMNS = {
    "id": ("BIGINT", None),
    "flag": ("BOOLEAN", ["true", "false"]),
    "small": ("SMALLINT", ["0", "1", "-1", "2", "-3", "5", "11"]),
    "medium": ("INT", ["0", "-1", "7", "1000", "-46341", "2147483647", "-2147483648"]),
    "large": ("BIGINT", ["0", "-1", "3", "4294967296", str(2**63 - 1), str(-(2**63)), "-85"]),
    "ratio": ("DOUBLE", ["0", "-0.0", "0.5", "2.5", "-3.75", "1e10", "nan", "inf", "-inf", "0.1"]),
    "price": ("DECIMAL(9,2)", ["0", "0.05", "-1.50", "2.50", "19.99", "-9999999.99"]),
    "rate": ("DECIMAL(20,4)", ["0", "0.0001", "-2.5", "0.05", "123456789012.3456"]),
    "word": ("VARCHAR", ["", "a", "ab", "Abc", " b ", "é", "añb日本", "a%b", "a_b", "a,b,,c"]),
    "numeral": ("VARCHAR", ["12", " -7 ", "1.5", "2e2", "x", "", "true", "2020-02-29", "99999"]),
    "born": ("DATE", ["1970-01-01", "1969-12-31", "2020-02-29", "2021-01-03", "1900-03-31"]),
    "seen": (
        "TIMESTAMP",
        ["1970-01-01 00:00:00", "1969-12-31 23:59:59.5", "2024-12-30 13:45:10.123456"],
    ),
}

UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"]

# The first list of each kind holds its leaves. TRY surrounds whatever can fail, because DuckDB
# does not promise which operands it evaluates. Functions that may differ in a last digit are left
# to the examples, since rounding and comparing would magnify that.
GRAMMAR = {
    "bool": (
        ["flag", "flag", "TRUE", "FALSE", "CAST(NULL AS BOOLEAN)"],
        [
            *(
                f"({{{kind}}} {{comparison}} {{{kind}}})"
                for kind in ["int", "real", "text", "time", "date", "bool"]
            ),
            "({money} {comparison} {money})",
            "({money} {comparison} {small})",
            "({small} {comparison} {money})",
            "({date} {comparison} {time})",
            "({real} {comparison} {small})",
            "({bool} AND {bool})",
            "({bool} OR {bool} AND NOT {bool})",
            "({bool} IS {truth})",
            "({text} IS NOT NULL)",
            "({int} IS DISTINCT FROM {int})",
            "({real} IS NOT DISTINCT FROM {real})",
            "({int} {not} IN (3, -1, 0, 1000))",
            "({int} {not} IN (7, NULL, {int}))",
            "({text} {not} IN ('ab', '', NULL, 'é'))",
            "({money} IN (2.5, 0.05, 19.991, 0))",
            "({int} {not} BETWEEN {int} AND {int})",
            "({date} BETWEEN '1969-12-31' AND DATE '2020-02-29')",
            "({text} {not} LIKE {pattern})",
            "({text} ILIKE {pattern})",
            "({text} LIKE {text})",
            "({text} LIKE '%!%_' ESCAPE '!')",
            "contains({text}, {text})",
            "starts_with({text}, {text})",
            "ends_with({text}, {text})",
            "regexp_matches({text}, {regex})",
            "regexp_full_match({text}, {regex}, 'i')",
            "isnan({real})",
            "list_contains([{int}, {int}], {int})",
            "CAST({int} AS BOOLEAN)",
        ],
    ),
    "small": (["small", "small", "0", "1", "2", "3", "(-2)"], ["({small} % 3)", "length({text})"]),
    "int": (
        ["small", "medium", "large", "CAST(5 AS BIGINT)", "CAST(-1 AS INT)"],
        [
            "TRY({int} {arithmetic} {int})",
            "TRY({int} {arithmetic} {small})",
            "TRY({int} // {int})",
            "TRY({int} % CAST({small} * 2 AS BIGINT))",
            "TRY(-{int})",
            "TRY(abs({int}))",
            "CAST(sign({money}) AS INT)",
            "TRY_CAST({int} AS SMALLINT)",
            "TRY_CAST({real} AS INT)",
            "TRY_CAST({money} AS INT)",
            "TRY_CAST(numeral AS SMALLINT)",
            "CAST({bool} AS INT)",
            "strpos({text}, {text})",
            "ascii({text})",
            "({date} - {date})",
            "EXTRACT({part} FROM {time})",
            "EXTRACT({part} FROM {time})",
            "date_diff('{unit}', {time}, {time})",
            "epoch_us({time})",
            "[{int}, {int}][{small}]",
            "len(string_split({text}, ','))",
        ],
    ),
    "real": (
        ["ratio", "ratio", "15e-1", "CAST(small AS DOUBLE)"],
        [
            "({real} {arithmetic} {real})",
            "({real} {arithmetic} {int})",
            "({real} / {real})",
            "({real} % {real})",
            "(price / {small})",
            "abs({real})",
            "floor({real})",
            "ceil({real})",
            "round({real})",
            "round({real}, 1)",
            "trunc({real})",
            "sqrt(abs({real}))",
            "TRY_CAST(numeral AS DOUBLE)",
            "epoch({time})",
        ],
    ),
    "money": (
        ["price", "rate", "0.05", "2.500", "(-1.5)"],
        [
            "({money} + {money})",
            "({money} - {small})",
            "(price * rate)",
            "(price * (1 - rate))",
            "TRY(price % 0.7)",
            "round({money}, 1)",
            "round({money})",
            "trunc({money}, 1)",
            "floor({money})",
            "ceil({money})",
            "abs({money})",
            "TRY_CAST({money} AS DECIMAL(5,1))",
            "TRY_CAST({int} AS DECIMAL(12,2))",
            "TRY_CAST(numeral AS DECIMAL(4,1))",
        ],
    ),
    "text": (
        ["word", "word", "numeral", "'b'", "''", "'a,'"],
        [
            "({text} || {text})",
            "concat({text}, {int}, {bool})",
            "concat_ws({text}, {text}, {text})",
            "upper({text})",
            "lower({text})",
            "reverse({text})",
            "{trim}({text})",
            "{trim}({text}, {text})",
            "substr({text}, {small})",
            "substring({text} FROM {small} FOR {small})",
            "left({text}, {small})",
            "right({text}, {small})",
            "lpad({text}, CAST({small} AS INT), 'é-')",
            "rpad({text}, CAST({small} AS INT), '.')",
            "replace({text}, {text}, {text})",
            "repeat({text}, {small} % 3)",
            "split_part({text}, {text}, {small})",
            "array_to_string(string_split({text}, 'b'), '+')",
            "regexp_replace({text}, {regex}, '<\\0>')",
            "regexp_replace({text}, {regex}, '-', 'g')",
            "regexp_extract({text}, '(a)(.)?', 2)",
            "array_to_string(regexp_extract_all({text}, '[a-c]+'), '/')",
            "array_to_string(regexp_split_to_array({text}, '[,b]+'), '/')",
            "CAST({int} AS VARCHAR)",
            "CAST(price AS VARCHAR)",
            "CAST({date} AS VARCHAR)",
            "CAST({time} AS VARCHAR)",
            "strftime({time}, '%Y/%m/%d %H:%M:%S.%f %a %b %j %I%p')",
            "struct_pack(a := {int}, b := {text}).b",
        ],
    ),
    "date": (
        ["born", "born", "DATE '2000-01-31'"],
        [
            "({date} + CAST({small} AS INT))",
            "({date} - 400)",
            "CAST({time} AS DATE)",
            "last_day({date})",
            "TRY(make_date(2023, {small}, 30))",
            "TRY_CAST(numeral AS DATE)",
        ],
    ),
    "time": (
        ["seen", "seen", "TIMESTAMP '2020-02-29 00:00:00'", "CAST(born AS TIMESTAMP)"],
        [
            "({time} + INTERVAL ({small}) {unit})",
            "({date} - INTERVAL '13' {unit})",
            "({time} - INTERVAL '2 {unit}s')",
            "date_trunc('{unit}', {time})",
            "strptime(strftime({time}, '%d.%m.%Y %H:%M:%S.%f'), '%d.%m.%Y %H:%M:%S.%f')",
        ],
    ),
}

ANY_KIND = [
    "CASE WHEN {bool} THEN {same} WHEN {bool} THEN {same} END",
    "CASE {small} WHEN 1 THEN {same} ELSE {same} END",
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
    "greatest({same}, {same})",
    "least({same}, {same})",
]

WORDS = {
    "comparison": ["=", "<>", "<", "<=", ">", ">="],
    "arithmetic": ["+", "-", "*"],
    "not": ["", "NOT"],
    "truth": ["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "NULL"],
    "pattern": ["'a%'", "'%b'", "'%B%'", "'_'", "'%a_b%'", "'%'", "'a%b%c'", "''", "'_ñ%_'"],
    "regex": ["'a.'", "'^[ab]+$'", "'b*'", "'\\d+'", "'é|本$'"],
    "trim": ["trim", "ltrim", "rtrim"],
    "unit": UNITS,
    "part": [*UNITS, "microsecond", "dow", "isodow", "doy", "isoyear"],
}


def expression(rng, kind, depth):
    if kind in WORDS:
        return rng.choice(WORDS[kind])
    leaves, forms = GRAMMAR[kind]
    if depth == 0:
        return rng.choice(leaves)
    form = rng.choice(ANY_KIND if kind != "small" and rng.random() < 0.2 else forms)
    return re.sub(
        r"\{(\w+)\}",
        lambda slot: expression(rng, kind if slot[1] == "same" else slot[1], rng.randrange(depth)),
        form,
    )


class Table:
    """The same random rows as a PCollection and as a DuckDB subquery."""

    def __init__(self, seed, count):
        rng = random.Random(seed)
        choices = [[None, *values] for _, values in COLUMNS.values() if values]
        self.rows = [(str(i), *map(rng.choice, choices)) for i in range(count)]
        self.casts = [f"CAST({name} AS {kind}) AS {name}" for name, (kind, _) in COLUMNS.items()]

    def pcollection(self, pipeline):
        texts = typed_rows(pipeline, dict.fromkeys(COLUMNS, str | None), self.rows)
        return texts | "Cast" >> tiebeam.Transform("select", fields=self.casts)

    def sql(self):
        values = ", ".join(
            "(" + ", ".join("NULL" if cell is None else f"'{cell}'" for cell in row) + ")"
            for row in self.rows
        )
        return f"(SELECT {', '.join(self.casts)} FROM (VALUES {values}) v({', '.join(COLUMNS)}))"
