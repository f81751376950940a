"""The manual's commands and code, each page from an empty folder."""

import re
import shlex

import pytest

from support import ROOT

PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGES[page], flags=re.DOTALL))


def commands(page):
    found = re.findall(r'^sweep ((?:[^"\n]|"[^"]*")*)', blocks(page, "sh"), flags=re.MULTILINE)
    return [shlex.split(command, comments=True) for command in found]


@pytest.mark.parametrize("page", sorted(page for page in PAGES if commands(page)))
@pytest.mark.slow
def test_commands(study, page):
    for arguments in commands(page):
        # Starting Ray for each would only add time: other tests show that it changes nothing.
        inline = ["--workers", "0"] if arguments[0] == "run" else []
        result = study.command(*arguments, *inline)
        assert result.returncode == 0, (arguments, result.stderr)
        assert arguments[0] != "query" or " 0 rows" not in result.stdout


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks("python.md", "python"), names)
    assert len(names["blocks"]) == 8
    assert names["control"].blocks.budget_share.sum() == pytest.approx(1)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?:docs/)?([\w-]+\.md)(?:#([\w-]+))?\)", text):
            headings = re.findall(r"^#+ (.*)", PAGES[target], flags=re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert not anchor or anchor in anchors, (page, target, anchor)
