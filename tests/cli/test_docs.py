"""Runs the `console` blocks of the README and the manual.

A page's blocks run in order in one folder. A line that starts with `$ ` is a command, and the lines
after it are what it prints, where `...` stands for anything; with none, it may print anything.
`$ cat FILE` makes a file that is not there. A command must succeed, unless it is shown to print an
error or ends in `# exits N`.
"""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])
BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def page_name(page):
    return str(page.relative_to(ROOT))


def tidy(text):
    return "\n".join(line.rstrip() for line in text.strip("\n").splitlines())


def matches(shown, printed):
    pieces = re.split(r"(?:^|\n) *\.\.\.(?=\n|$)|\.\.\.", tidy(shown))
    pattern = ".*".join(re.escape(piece) for piece in pieces)
    return re.fullmatch(pattern, tidy(printed), re.DOTALL) is not None


def test_dots_stand_for_anything():
    assert matches("a ... c\n  ...\nz\n", "a b c\n1\n2\nz\n")
    assert not matches("a ... c\nz\n", "a b c\ny\n")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=page_name)
def test_commands_print_what_is_shown(page):
    made = set()
    for command, shown in COMMAND.findall("".join(BLOCK.findall(page.read_text()))):
        cat = re.fullmatch(r"cat (\S+)\s*(#.*)?", command)
        if cat and (cat[1] in made or not Path(cat[1]).exists()):
            assert not cat[1].startswith("examples/"), f"{cat[1]} is missing"
            Path(cat[1]).write_text(shown)
            made.add(cat[1])
            continue
        done = subprocess.run(
            ["bash", "-c", command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        told = f"$ {command}\n{done.stdout}"
        if exits := re.search(r"# exits (\d)\s*$", command):
            assert done.returncode == int(exits[1]), told
        else:
            assert done.returncode == 0 or "error" in shown, told
        assert not shown.strip() or matches(shown, done.stdout), (
            f"{told}\nbut the page has\n{shown}"
        )


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
        assert (page.parent / link).exists(), link


def test_the_manual_quotes_the_host_that_tunes():
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    assert any(block in (ROOT / "examples/embed/tuner/main.cc").read_text() for block in blocks)


@pytest.mark.parametrize("command", ["opt", "run", "tune"])
def test_the_manual_has_every_flag(sketchsat, command):
    manual = (ROOT / "docs" / "command-line.md").read_text()
    for flag in re.findall(r"--[a-z-]+", sketchsat(f"{command} --help").stdout):
        assert flag in manual
