"""A seeded property test: any graph of joins, aggregates and row steps gives DuckDB's rows.

TIEBEAM_JOB_SEEDS=100 tries more seeds.
"""

import dataclasses
import os
import random
from collections.abc import Callable

import apache_beam as beam
import duckdb
import pytest

import tiebeam
from e2e.join.helpers import PLANS, TYPES, join, numbers
from support import assert_same_rows

SEEDS = range(int(os.environ.get("TIEBEAM_JOB_SEEDS", "4")))
STEP_COUNT = 16
MOST_ROWS = 3000
SKEWED = "CASE WHEN value % 10 < 7 THEN 0 ELSE value END"
# A column's name begins with a letter for its type: integer, string, double or numeric.
COLUMNS = {
    "i": ["value", "value % 5", "value * value % 23", "nullif(value % 7, 3)", SKEWED],
    "s": ["CAST(value % 6 AS STRING)", "CAST(nullif(value % 11, 0) AS STRING)"],
    "d": ["CAST(value % 3 AS DOUBLE) * (value % 2 * 2 - 1)"],
    "n": ["CAST(value % 4 AS DECIMAL(6, 2))"],
}


@dataclasses.dataclass
class Step:
    """`apply` takes a label and then the inputs' collections, or the pipeline if there are none."""

    inputs: list
    sql: str
    apply: Callable
    settings: object = ""
    name: str = ""
    columns: list = dataclasses.field(default_factory=list)


def simple(source, sql, transform, **options):
    return Step([source], sql, lambda label, rows: rows | label >> transform(**options), options)


class Job:
    def __init__(self, seed, database):
        self.rng, self.database, self.steps = random.Random(seed), database, []
        kinds = [self.join] * 6 + [self.aggregate, self.select, self.python] * 2
        kinds += [self.source, self.filter, self.distinct, self.explode]
        while len(self.steps) < STEP_COUNT:
            self.add(self.source() if len(self.steps) < 3 else self.rng.choice(kinds)())
        for step in self.ends():
            self.add(self.select(step))

    def add(self, step):
        """Leaves out a step that makes too much."""
        rows = self.database.sql(step.sql)
        if len(rows.limit(MOST_ROWS + 1)) <= MOST_ROWS and len(rows.columns) <= 24:
            step.name, step.columns = f"t{len(self.steps)}", rows.columns
            rows.create(step.name)
            self.steps.append(step)

    def ends(self):
        used = {source.name for step in self.steps for source in step.inputs}
        return [step for step in self.steps if step.name not in used]

    def pick(self):
        return self.rng.choice(self.ends() if self.rng.random() < 0.6 else self.steps)

    def some(self, columns, most):
        return self.rng.sample(columns, self.rng.randint(1, min(most, len(columns))))

    def integer(self, step):
        """Every step has one."""
        return self.rng.choice([name for name in step.columns if name[0] == "i"])

    def new_name(self, letter):
        return f"{letter}_{len(self.steps)}"

    def source(self):
        count = self.rng.choice([0, 1, 7, 7, 40, 40, 300, 1500])
        names = ["i", "i2", "s", self.new_name(self.rng.choice("dn"))]
        fields = [f"{self.rng.choice(COLUMNS[name[0]])} AS {name}" for name in names]
        sql = f"SELECT {', '.join(fields)} FROM range({count}) t(value)"
        return Step([], sql, lambda label, pipeline: numbers(pipeline, label, count, *fields))

    def select(self, source=None):
        source = source or self.pick()
        number = self.integer(source)
        computed = self.rng.choice([number, f"{number} % 4", f"coalesce({number}, 1)"])
        fields = [*self.some(source.columns, 4), f"{computed} AS {self.new_name('i')}"]
        sql = f"SELECT {', '.join(fields)} FROM {source.name}"
        return simple(source, sql, tiebeam.Select, fields=fields)

    def filter(self):
        source = self.pick()
        keep = self.rng.choice(
            [f"{self.integer(source)} % 3 <> 1", f"{self.rng.choice(source.columns)} IS NOT NULL"]
        )
        sql = f"SELECT * FROM {source.name} WHERE {keep}"
        return simple(source, sql, tiebeam.Filter, keep=keep)

    def distinct(self):
        source = self.pick()
        return simple(source, f"SELECT DISTINCT * FROM {source.name}", tiebeam.Distinct)

    def explode(self):
        source, name = self.pick(), self.new_name("i")
        items = f"[{self.integer(source)}, 2]"
        return Step(
            [source],
            f"SELECT *, unnest({items}) AS {name} FROM {source.name}",
            lambda label, rows: (
                rows
                | f"{label} list" >> tiebeam.Select(["*", f"{items} AS {name}"])
                | label >> tiebeam.Explode(name)
            ),
        )

    def aggregate(self):
        source = self.pick()
        # The first columns of a join or an aggregate are often those that it is partitioned by.
        keys = self.rng.choice([[], source.columns[:1], source.columns[:2]])
        keys = keys if self.rng.random() < 0.7 else self.some(source.columns, 2)
        column, number = self.rng.choice(source.columns), self.integer(source)
        calls = ["count(*)", f"count({column})", f"count(DISTINCT {column})", f"min({number})"]
        calls += [f"sum({number} % 9)", f"sum(DISTINCT {number} % 9)"]
        fields = [
            f"{call} AS {self.new_name('i')}_{n}" for n, call in enumerate(self.some(calls, 3))
        ]
        sql = f"SELECT {', '.join(keys + fields)} FROM {source.name} GROUP BY ALL"
        options = {
            "num_partitions": self.rng.choice([1, 3, 64]),
            "memory_limit_bytes": self.rng.choice([4000, 2**27]),
        }
        return simple(source, sql, tiebeam.Aggregate, group_by=keys, fields=fields, **options)

    def python(self):
        source = self.pick()
        kind = self.rng.choice(["Map", "FlatMap", "Flatten", "WindowInto", "Reshuffle"])

        def apply(label, rows):
            if kind == "Flatten":
                return (rows, rows | f"{label} all" >> tiebeam.Filter("true")) | label >> (
                    beam.Flatten()
                )
            transform = {
                "Map": beam.Map(lambda row: row),
                "FlatMap": beam.FlatMap(lambda row: [row]),  # Loses the estimate.
                "WindowInto": beam.WindowInto(beam.window.GlobalWindows()),
                "Reshuffle": beam.Reshuffle(),
            }[kind]
            return rows | label >> transform.with_output_types(rows.element_type)

        copies = [f"SELECT * FROM {source.name}"] * (2 if kind == "Flatten" else 1)
        return Step([source], " UNION ALL ".join(copies), apply, kind)

    def join_keys(self, left, right):
        shared = [name for name in left.columns if name in right.columns]
        if shared and self.rng.random() < 0.6:
            return {"on": self.some(shared, 2)}
        return {"left_on": [self.integer(left)], "right_on": [self.integer(right)]}

    def join(self):
        left, right = self.rng.sample([self.pick(), self.rng.choice(self.steps)], 2)
        plan = self.rng.choice([{}, {}, PLANS["shuffle"], *PLANS.values()])
        options = {
            **self.join_keys(left, right),
            **plan,
            "type": self.rng.choice(["inner", "left", *TYPES]),
            "right_suffix": self.new_name(""),
            "num_partitions": self.rng.choice([1, 4, 16]),
            "memory_limit_bytes": self.rng.choice([4000, 2**28, 2**28]),
            "min_task_rows": 8,
        }
        on = options.get("on", [])
        fields = [*on, *(f"l.{name}" for name in left.columns if name not in on)]
        if options["type"] not in ("semi", "anti"):
            fields += [
                f"r.{name} AS {name}{options['right_suffix'] * (name in left.columns)}"
                for name in right.columns
                if name not in on
            ]
        condition = (
            f"USING ({', '.join(on)})"
            if on
            else f"ON l.{options['left_on'][0]} = r.{options['right_on'][0]}"
        )
        tables = f"{left.name} l {options['type']} JOIN {right.name} r"
        sql = f"SELECT {', '.join(fields)} FROM {tables} {condition}"
        return Step(
            [left, right], sql, lambda label, *sides: join(label, *sides, **options), options
        )

    def build(self, pipeline):
        built = {}
        for step in self.steps:
            print(step.name, "=", step.sql, step.settings)
            inputs = [built[source.name] for source in step.inputs] or [pipeline]
            built[step.name] = step.apply(step.name, *inputs)
        return {step.name: built[step.name] for step in self.ends()}


def check_job(runner, seed, **pipeline_options):
    with duckdb.connect(config={"threads": 1}) as database:
        job = Job(seed, database)
        for name, rows in runner.run(job.build, **pipeline_options).rows.items():
            print("Comparing", name)
            assert_same_rows(rows, database.table(name).fetchall())


@pytest.mark.portable
@pytest.mark.parametrize("seed", SEEDS if "TIEBEAM_JOB_SEEDS" in os.environ else SEEDS[:1])
def test_a_random_job(runner, seed):
    check_job(runner, seed)


@pytest.mark.parametrize("seed", SEEDS[1:4])
def test_a_random_job_on_several_workers(runner, seed):
    check_job(runner, seed, direct_num_workers=2, direct_running_mode="multi_threading")
