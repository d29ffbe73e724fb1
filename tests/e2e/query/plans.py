"""The steps of a query, from the text that `explain` gives."""

import dataclasses
import re

from e2e.query import engines

_STEP = re.compile(r"^(\d+)\. (\w+)((?:,? \d+\b)*)(.*(?:\n .*)*)", re.MULTILINE)
_KEEPS_FEW_ROWS = re.compile(r"^ +((partial )?aggregate|keep the first) ", re.MULTILINE)


@dataclasses.dataclass
class Step:
    kind: str
    inputs: list
    text: str

    @property
    def collects_rows(self):
        """Whether one task gets all of its input."""
        return self.kind == "gather" or "to every worker" in self.text

    def whole_tables(self):
        """The tables whose rows reach its output with no aggregate or limit on the way."""
        if self.kind == "read":
            return {re.search(r"(\w+)(\.parquet)?'\)", self.text)[1]}
        if _KEEPS_FEW_ROWS.search(self.text):
            return set()
        gives_left_rows = self.kind == "join" and re.match(r": (semi|anti)", self.text)
        inputs = self.inputs[:1] if gives_left_rows else self.inputs
        return {table for step in inputs for table in step.whole_tables()}


def parse(plan):
    steps = {}
    for number, kind, inputs, text in _STEP.findall(plan):
        steps[number] = Step(kind, [steps[n] for n in re.findall(r"\d+", inputs)], text)
    assert steps, plan
    return list(steps.values())


def steps_of(sql, **options):
    ((plan,),) = engines.tiebeam_rows(sql, explain="true", **options)
    return parse(plan)


def tables_in_one_task(steps):
    return {table for step in steps if step.collects_rows for table in step.whole_tables()}


def most_gathered(outcome):
    """The most rows that one gather got, in a pipeline that has run."""
    return max((each.max or 0 for each in outcome.distributions("query_gathered_rows")), default=0)
