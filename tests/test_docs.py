"""Every Python and TOML block of the manual runs as written, and every link leads somewhere."""

import re
import tomllib
from pathlib import Path

import gymnasium as gym
import pytest

from motor_envs.lab.experiments import load

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M), 1
        )
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_a_snippet_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    registered = set(gym.registry)
    exec(code, {"__name__": "__main__"})
    for id in set(gym.registry) - registered:
        del gym.registry[id]


@pytest.mark.parametrize("text", blocks("toml"))
def test_an_experiment_loads(text):
    assert load(tomllib.loads(text)).trials > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
