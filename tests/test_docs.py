"""The docs' examples run, and their links and lists are whole."""

import doctest
import re
import shlex
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from streamarm.files.reading import READING_SETTINGS
from streamarm.mining.registry import ALGORITHMS
from streamarm.rules.measures import MEASURES
from streamarm.rules.query import Query
from streamarm.views.spec import VIEW_SETTINGS
from tests.support import data
from tests.support.commands import run

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", [page for page in PAGES if ">>>" in page.read_text()], ids=lambda page: page.name)
def test_python_examples(page):
    assert not doctest.testfile(str(page), module_relative=False).failed


@pytest.mark.parametrize("module", ["streamarm.batch.api", "streamarm.miner"])
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted > failed == 0


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda page: page.name
)
def test_a_page_shows_what_its_commands_print(monkeypatch, page):
    monkeypatch.chdir(data.dataset("groceries.csv").parent)
    for example in examples(page, "console"):
        command, *shown = example.splitlines()
        done = run(*shlex.split(command)[2:])
        notes = [line for line in done.err.splitlines() if not line.startswith(("read as", "left out", "'15056BL'"))]
        assert [*done.out.splitlines(), *notes] == shown


def test_the_batch_commands(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    printed = [run(*shlex.split(line)[1:]).out for line in examples("docs/mining.md", "sh")[0].splitlines()]
    assert [len(out.splitlines()) for out in printed] == [0, 0, 21, 6]


def test_the_readme_gets_a_newcomer_to_a_rule(start_daemon):
    _, start, use = examples("README.md", "sh")
    daemon = start_daemon(*shlex.split(start)[2:])
    post, query = (shlex.split(line) for line in use.replace("127.0.0.1:8080", daemon.address).splitlines())
    subprocess.run([data.program(post[0]), "--noproxy", "*", "--fail", *post[1:]], check=True)
    assert "tea => jam" in run(*query[1:], "--url", daemon.url).out


def test_the_views_file(start_daemon, tmp_path):
    (tmp_path / "streamarm.toml").write_text(examples("docs/views.md", "toml")[0])
    daemon = start_daemon()
    daemon.post([{"items": ["tea"], "attrs": {"channel": "scan", "age": 25}}] * 5)
    assert daemon.get("status")["views"] == ["default", "shoppers", "stores", "today"]
    assert daemon.itemsets(view="shoppers")["age=20-29", "tea"] == 5


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("measures", MEASURES),
        ("mining", ALGORITHMS),
        ("queries", Query.__struct_fields__),
        ("python", (*VIEW_SETTINGS, *READING_SETTINGS)),
    ],
)
def test_a_reference_names_everything(page, names):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], path
