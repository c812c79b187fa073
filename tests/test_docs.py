"""The docs' examples run, their links lead somewhere, and they name all that is public."""

import dataclasses
import re
import shlex
from pathlib import Path

import pytest

import confcal as cc
from confcal import cli
from confcal.core.errors import flag

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page):
    return re.findall(r"^```(python|sh|toml)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.stem)
def test_the_examples_run(page, confcal):
    assert confcal("demo", "--copy", ".")[0] == 0
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Path("confcal.toml").write_text(text)
        else:
            for line in re.findall(r"^confcal (.*)", text.replace("\\\n", ""), re.M):
                status, _, err = confcal(*shlex.split(line, comments=True))
                assert (status, err) == (int(line.partition("# exits ")[2] or 0), ""), line


@each_page
def test_links_lead_to_files(page):
    links = re.findall(r'(?:\]\(|src=")([^)#"]+)', page.read_text())
    assert [x for x in links if "://" not in x and not (page.parent / x).exists()] == []


def test_every_public_name_command_and_option_is_documented():
    api, commands = ((ROOT / "docs" / f"{x}.md").read_text() for x in ("api", "commands"))
    assert [name for name in cc.__all__ if f"cc.{name}" not in api or not getattr(cc, name)] == []
    assert all(callable(getattr(cc.charts, name)) for name in cc.charts.__all__)
    options = [f"`{flag(field.name)}`" for field in dataclasses.fields(cc.RunSettings)[1:]]
    names = [f"`confcal {name}" for name in cli.app if not name.startswith("-")]
    assert [each for each in (*options, *names) if each not in commands] == []
