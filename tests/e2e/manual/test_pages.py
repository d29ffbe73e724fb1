"""Every fenced block of the manual is accounted for, and every link leads somewhere."""

import re

import pytest

import support
from support import manual

# A page, some words of one block on it that has no comment, and why no test runs that block.
NOT_RUN = [
    ("README.md", "./dev demo", "CI is ./dev test, and test_main_job.py runs the demo's program"),
    ("docs/architecture.md", "──Expand──▶", "a diagram"),
    ("docs/container.md", "docker build", "needs Docker; test_image.py builds both targets"),
    ("docs/container.md", "docker run", "needs Docker; test_image.py runs a job on the image"),
    ("docs/container.md", "docker compose", "needs Docker; test_manifests.py validates the file"),
    ("docs/install.md", "build-grpc", "a whole build, which test_versions.py makes"),
    ("docs/joins.md", "─▶ Measure", "a diagram"),
    ("docs/runners.md", "-m runners", "they run until interrupted; the suites use these launchers"),
    ("docs/testing.md", "./dev test full", "runs tests: the first line is CI"),
    ("docs/testing.md", "-R memory_", "runs tests: the first line is part of the unit suite"),
    ("docs/testing.md", "./dev test fuzz", "runs tests: the first line is the fuzz suite"),
    ("docs/testing.md", "csv-crash-HASH", "needs a crash"),
    ("docs/workers.md", "◀── gRPC ──▶", "a diagram"),
    ("docs/workers.md", "DEBUG worker", "a log line that is cut short"),
]


def test_every_block_is_checked_or_excused():
    unchecked = [block for block in manual.BLOCKS if block.check not in ("run", "from", "test")]
    for page, words, _ in NOT_RUN:
        excused = [block for block in unchecked if block.page == page and words in block.code]
        assert len(excused) == 1, f"NOT_RUN: {len(excused)} blocks of {page} hold {words!r}"
        unchecked.remove(*excused)
    assert not list(map(str, unchecked)), "see 'The manual' in docs/testing.md"


def test_the_tests_that_blocks_name_exist_and_take_them():
    source = "".join(file.read_text() for file in support.ROOT.glob("tests/e2e/**/test_*.py"))
    takers = re.findall(r"^def (test_\w+)\([^)]*\bshown\b", source, re.MULTILINE)
    assert [str(block) for block in manual.marked("test") if block.subject not in takers] == []


def unindented(text):
    return re.sub(r"^[ \t]+", "", "\n" + text, flags=re.MULTILINE)


@pytest.mark.parametrize("block", manual.marked("from"), ids=str)
def test_an_excerpt_is_in_its_file(block):
    assert unindented(block.code) in unindented((support.ROOT / block.subject).read_text())
    if block.language == "python":  # It must run by itself.
        _, _, program = (support.ROOT / block.subject).read_text().split('"""', 2)
        assert block.code.strip() == program.strip()


def prose(page):
    return manual.FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the project."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize(
    "page", sorted({*manual.PAGES, *support.ROOT.glob("*.md")}), ids=lambda page: page.name
)
def test_links_resolve(page):
    for file, anchor in links(page):
        assert file.is_relative_to(support.ROOT)
        assert file.exists()
        assert not anchor or anchor in anchors(file), file


def test_the_readme_links_to_every_page():
    readme, *pages = manual.PAGES
    assert set(pages) - {file for file, _ in links(readme)} == set()
