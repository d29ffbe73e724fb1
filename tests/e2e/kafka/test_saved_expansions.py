"""The samples of tests/compatibility that need a broker."""

import json

import pytest

from compatibility import expansions


@pytest.mark.parametrize(
    ("name", "file", "upgrades"), list(expansions.cases(expansions.KAFKA_SAMPLES))
)
def test_a_saved_expansion_gives_its_answer(runner, witness, name, file, upgrades):
    records = [json.dumps(dict(zip(expansions.NAMES, row, strict=True))) for row in expansions.ROWS]
    with expansions.new_site(witness.address) as site:
        witness.topic(records, name=site.folder.name)
        expansions.check(name, file, upgrades, runner, site)
