"""Seeded queries over `random_tables`, each of which has only one right answer.

Where SQL may keep any one of several equal values, such as 'a' and 'A' under NOCASE, the query
lowers them. Zeros of either sign compare equal, and no expression tells them apart.
"""

import dataclasses
import itertools
import random

from e2e.query.random_tables import KINDS, SIZES

LITERALS = {
    "int": ["0", "1", "3", "7"],
    "float": ["0::DOUBLE", "1.5::DOUBLE", "'nan'::DOUBLE", "'-0.0'::DOUBLE"],
    "decimal": ["0.00", "1.50", "3.00"],
    "text": ["'a'", "'B'", "''"],
    "collated": ["'a'", "'AB'"],
    "date": ["DATE '2031-02-02'"],
    "bool": ["true", "false"],
}
NUMBERS = ("int", "float", "decimal")
# Each takes a value of its kind, and gives one.
FUNCTIONS = {
    "int": ["({} % 3)", "({} + 1)", "abs({})", "nullif({}, 7)", "coalesce({}, 0)"],
    "float": ["(- {})", "({} * 0)", "({} + 1.5)", "coalesce({}, 0)"],
    "decimal": ["(- {})", "round({}, 1)", "coalesce({}, 1.5)"],
    "text": ["upper({})", "left({}, 1)", "({} || 'b')", "nullif({}, '')"],
    "collated": ["{}"],
    "date": ["({} + 1)", "last_day({})"],
    "bool": ["(NOT {})", "({} IS NULL)"],
}
# The kinds that an aggregate takes, its call, and the kind that it gives if that is another.
AGGREGATES = [
    (LITERALS, "count({}){}", "int"),
    (LITERALS, "count(DISTINCT {}){}", "int"),
    (LITERALS, "count(*){1}", "int"),
    (LITERALS, "min({}){}", None),
    (LITERALS, "max({}){}", None),
    (["int"], "(sum({}){})::BIGINT", None),
    (["int"], "(sum(DISTINCT {}){})::BIGINT", None),
    (["int"], "bit_xor({}){}", None),
    (["float", "decimal"], "sum({}){}", None),
    (["int"], "floor(avg({}){} * 7 + 0.001)::BIGINT", None),
    (["int"], "floor(var_pop({}){} + 0.00001)::BIGINT", None),
    (["int"], "median({}){}", "float"),
    (["int", "text", "date"], "quantile_disc({}, 0.3){}", None),
    (["bool"], "bool_and({}){}", None),
    (["text"], "md5(string_agg({0}, ',' ORDER BY {0}){1})", None),
    (["int", "text"], "first({0} ORDER BY {0} DESC){1}", None),
    (["int", "date"], "list_sort(list({}){})[2]", None),
]
MOST_ROWS = 20_000


@dataclasses.dataclass
class Relation:
    """`columns` maps names to kinds. `size` is at least the number of rows."""

    sql: str
    columns: dict
    size: int
    inputs: tuple = ()

    def __str__(self):
        return f"({self.sql})"


def _lowered(expression, kind):
    return f"lower({expression}) COLLATE NOCASE" if kind == "collated" else expression


class Generator:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.pick = self.chance.choice
        self.numbers = itertools.count()

    def maybe(self, text, share=0.5):
        return text if self.chance.random() < share else ""

    def some(self, items, most):
        return self.chance.sample(list(items), self.chance.randint(1, min(most, len(items))))

    def name(self):
        return f"c{next(self.numbers)}"

    def select(self, items, rest, size, *inputs, start="SELECT"):
        """`items` holds pairs of an expression and its kind."""
        named = {self.name(): item for item in items}
        listed = ", ".join(f"{expression} AS {name}" for name, (expression, _) in named.items())
        kinds = {name: kind for name, (_, kind) in named.items()}
        return Relation(f"{start} {listed} {rest}", kinds, size, inputs)

    def lower(self, rows):
        if "collated" not in rows.columns.values():
            return rows
        items = [(_lowered(name, kind), kind) for name, kind in rows.columns.items()]
        return self.select(items, f"FROM {rows}", rows.size, *rows.inputs)

    def value(self, columns):
        name, kind = self.pick(list(columns.items()))
        return (self.maybe(self.pick(FUNCTIONS[kind]), 0.25) or "{}").format(name), kind

    def comparable(self, left, right):
        """An expression of each. Now and then they are numbers of different types."""
        kinds = NUMBERS if self.maybe("mixed", 0.15) else ()
        for _ in range(30):
            (a, a_kind), (b, b_kind) = self.value(left), self.value(right)
            if a_kind == b_kind or {a_kind, b_kind} <= set(kinds):
                return a, b
        return f"({a} IS NULL)", f"({b} IS NULL)"

    def condition(self, columns):
        value, kind = self.value(columns)
        one, other = self.pick(LITERALS[kind]), self.pick(LITERALS[kind])
        simple = self.pick(
            [
                f"{value} {self.pick(['<', '<=', '>', '>=', '<>', '='])} {one}",
                f"{value} IS {self.maybe('NOT ', 0.8)}NULL",
                f"{value} {self.maybe('NOT ')}IN ({one}, {other}{self.maybe(', NULL', 0.1)})",
                f"{value} IS DISTINCT FROM {one}",
                "{} <= {}".format(*self.comparable(columns, columns)),
            ]
        )
        if self.maybe("compound", 0.3):
            return f"({simple} {self.pick(['OR', 'OR', 'AND'])} {self.condition(columns)})"
        return f"({simple})"

    def link(self, left, right):
        """A condition on the columns of both."""

        def term(*operators):
            return f" {self.pick(operators)} ".join(self.comparable(left, right))

        first = self.pick([["="]] * 5 + [["IS NOT DISTINCT FROM"]] * 2 + [["<", ">=", "<>"]])
        more = [
            f" AND {term('=', 'IS NOT DISTINCT FROM')}",
            f" AND {term('<', '>=', '<>')}",
            f" AND {self.condition(left | right)}",
            f" OR {term('=')}",
        ]
        return term(*first) + self.maybe(self.pick(more), 0.45)

    def order(self, names):
        ways = ["", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
        names = self.chance.sample(list(names), len(names))
        return ", ".join(name + self.pick(ways) for name in names)

    def aggregate_call(self, columns, over=""):
        value, kind = self.value(columns)
        fits = [a for a in AGGREGATES if kind in a[0] and not (over and "ORDER" in a[1])]
        _, call, result = self.pick(fits)
        kept = self.maybe(f" FILTER (WHERE {self.condition(columns)})", 0.15)
        return _lowered(call.format(value, kept + over), result or kind), result or kind

    def table(self):
        name = self.pick(["hot"] * 5 + ["even"] * 5 + ["tiny"] * 2 + ["vacant"])
        chosen = dict.fromkeys([self.pick("kkj"), *self.some(KINDS, 4)])
        items = [("c COLLATE NOCASE" if c == "c" else c, KINDS[c]) for c in chosen]
        return self.select(items, f"FROM {name}", SIZES[name])

    def filter(self, rows):
        items = [self.value(rows.columns) for _ in range(self.chance.randint(2, 4))]
        rest = f"FROM {rows} WHERE {self.condition(rows.columns)}"
        return self.select(items, rest, rows.size, rows)

    def partner(self, rows, depth):
        other = self.relation(depth)
        return other if rows.size * other.size <= MOST_ROWS else self.top(other)

    def join(self, rows, depth):
        other = self.partner(rows, depth)
        way = self.pick(["", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
        columns = rows.columns if way in ("SEMI", "ANTI") else rows.columns | other.columns
        rest = f"FROM {rows} {way} JOIN {other} ON {self.link(rows.columns, other.columns)}"
        size = (rows.size + 1) * (other.size + 1)
        return self.select(self.some(columns.items(), 5), rest, size, rows, other)

    def asof_join(self, rows, depth):
        other = self.partner(rows, depth)
        key, other_key = self.comparable(rows.columns, other.columns)
        time, other_time = self.comparable(rows.columns, other.columns)
        on = f"{self.maybe(f'{key} = {other_key} AND ', 0.8)}{time} {self.pick(['>=', '<'])} "
        # Of the right side's columns, only those in the condition are the same for every tie.
        items = [*rows.columns.items(), (f"({other_time} = {time})", "bool")]
        rest = f"FROM {rows} ASOF {self.maybe('LEFT')} JOIN {other} ON {on}{other_time}"
        return self.select(items, rest, rows.size, rows, other)

    def subquery(self, rows, depth):
        other = self.partner(rows, depth)
        linked = f"FROM {other} WHERE {self.link(rows.columns, other.columns)}"
        source = self.pick([linked, f"FROM {other}"])
        outer, inner = self.comparable(rows.columns, other.columns)
        total, kind = self.aggregate_call(other.columns)
        test = self.pick(
            [
                f"{self.maybe('NOT ')}EXISTS (SELECT 1 {linked})",
                f"{outer} {self.maybe('NOT ')}IN (SELECT {inner} {source})",
                f"{outer} {self.maybe('NOT ')}IN (SELECT {inner} {source})",
                f"{outer} {self.pick(['> ANY', '<= ALL'])} (SELECT {inner} {source})",
                f"{outer} >= (SELECT min({inner}) {source})",
            ]
        )
        item, rest = self.pick(
            [
                (("true", "bool"), f" WHERE {test}"),
                (("true", "bool"), f" WHERE {test} OR {self.condition(rows.columns)}"),
                ((f"({test})", "bool"), ""),
                ((f"(SELECT {total} {source})", kind), ""),
                (("total", kind), f", LATERAL (SELECT {total} AS total {linked})"),
            ]
        )
        items = [*self.some(rows.columns.items(), 3), item]
        return self.select(items, f"FROM {rows}{rest}", rows.size, rows, other)

    def aggregate(self, rows):
        keys = self.some(rows.columns, 3) if self.maybe("keys", 0.85) else []
        items = [(key, rows.columns[key]) for key in keys]
        items += [self.aggregate_call(rows.columns) for _ in range(self.chance.randint(1, 3))]
        listed, rest = ", ".join(keys), f"FROM {rows}"
        if keys:
            sets = [f"ROLLUP ({listed})", f"CUBE ({listed})", f"GROUPING SETS (({listed}), (), ())"]
            grouping = self.maybe(self.pick(sets), 0.3)
            items += [(f"grouping({keys[0]})", "int")] if grouping else []
            rest += f" GROUP BY {grouping or listed}{self.maybe(' HAVING count(*) > 1', 0.2)}"
        return self.lower(self.select(items, rest, 8 * rows.size + 2, rows))

    def distinct(self, rows):
        items, start, rest = self.some(rows.columns.items(), 3), "SELECT DISTINCT", f"FROM {rows}"
        if self.maybe("on"):
            start += f" ON ({self.pick(list(rows.columns))})"
            rest += f" ORDER BY {self.order(rows.columns)}"
        return self.lower(self.select(items, rest, rows.size, rows, start=start))

    def set_operation(self, rows, depth):
        other = self.relation(depth)
        items, matches = self.some(rows.columns.items(), 2), []
        for _, kind in items:
            names = [name for name, its in other.columns.items() if its == kind]
            matches.append(self.pick(names or LITERALS[kind]))
        word = self.pick(["UNION", "INTERSECT", "EXCEPT"]) + self.maybe(" ALL")
        rest = f"FROM {rows} {word} SELECT {', '.join(matches)} FROM {other}"
        return self.lower(self.select(items, rest, rows.size + other.size, rows, other))

    def window(self, rows):
        def over(*clauses):
            keys = ", ".join(self.some(rows.columns, 2))
            return f" OVER ({self.maybe(f'PARTITION BY {keys} ', 0.85)}{' '.join(clauses)})"

        def with_ties():
            return f"ORDER BY {self.order(self.some(rows.columns, 2))}"

        total = f"ORDER BY {self.order(rows.columns)}"
        value, kind = self.value(rows.columns)
        moving = over(total, "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING")
        # Only one call may depend on the order of equal rows.
        by_position = [
            (f"row_number(){over(total)}", "int"),
            (f"ntile(3){over(total)}", "int"),
            (f"{self.pick(['lag', 'lead', 'first_value'])}({value}){over(total)}", kind),
            self.aggregate_call(rows.columns, moving),
        ]
        by_value = [
            (f"{self.pick(['rank', 'dense_rank'])}(){over(with_ties())}", "int"),
            self.aggregate_call(rows.columns, over()),
            self.aggregate_call(rows.columns, over(with_ties())),
        ]
        calls, rest = self.some(by_value, 2), f"FROM {rows}"
        if self.maybe("qualify", 0.3):
            rank = self.pick([f"row_number(){over(total)}", by_value[0][0]])
            calls, rest = calls[1:], f"{rest} QUALIFY {rank} <= {self.pick('113')}"
        elif self.maybe("position"):
            calls[0] = self.pick(by_position)
        items = self.some(rows.columns.items(), 3) + calls
        return self.lower(self.select(items, rest, rows.size, rows))

    def top(self, rows):
        limit = self.pick([1, 3, 10, 25])
        rest = f"FROM {rows} ORDER BY {self.order(rows.columns)} LIMIT {limit}"
        rest += self.maybe(" OFFSET 2", 0.3)
        return self.lower(self.select(rows.columns.items(), rest, limit, rows))

    def unnest(self, rows):
        value, kind = self.value(rows.columns)
        kind = "text" if kind == "collated" else kind
        listed = f"CASE WHEN {self.condition(rows.columns)} THEN [{value}, NULL] ELSE [] END"
        if "collated" in rows.columns.values():
            listed, kind = "[1, 2]", "int"
        items = [*self.some(rows.columns.items(), 3), (f"unnest({listed})", kind)]
        return self.select(items, f"FROM {rows}", 2 * rows.size, rows)

    def shared(self, rows):
        """A common table expression with two readers."""
        name = f"w{next(self.numbers)}"
        copies = [self.select(rows.columns.items(), f"FROM {name}", rows.size) for _ in range(2)]
        left, right = copies[0], self.top(self.pick([self.aggregate, self.filter])(copies[1]))
        start = (
            f"WITH {name} AS {self.pick(['', 'MATERIALIZED ', 'NOT MATERIALIZED '])}{rows} SELECT"
        )
        items = self.some((left.columns | right.columns).items(), 4)
        rest = f"FROM {left} LEFT JOIN {right} ON {self.link(left.columns, right.columns)}"
        return self.select(items, rest, rows.size * right.size, rows, start=start)

    def relation(self, depth):
        if depth <= 0:
            return self.table()
        rows = self.relation(depth - 1)
        if rows.size > MOST_ROWS // 25:
            rows = self.pick([self.top, self.aggregate, self.distinct])(rows)
        if self.maybe("two inputs"):
            steps = [self.join] * 4 + [self.subquery] * 3 + [self.set_operation] * 2
            return self.pick([*steps, self.asof_join])(rows, self.chance.randrange(depth))
        steps = [self.aggregate] * 3 + [self.window] * 3 + [self.distinct, self.filter, self.top]
        return self.pick([*steps, self.unnest, self.shared])(rows)


def generate(seed):
    generator = Generator(seed)
    return generator.relation(generator.pick([1, 2, 2, 3, 3, 4]))
