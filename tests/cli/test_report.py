"""The report, as a browser reads it."""

import html
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

MATMUL = "examples/matmul/matmul.rise"


def rendered(file):
    if not shutil.which("chromium"):
        pytest.skip("it takes chromium")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=browser"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *flags, *offline, "--dump-dom", Path(file).resolve().as_uri()]
    # The scratch TMPDIR is too long a path for the browser's socket.
    env = {name: value for name, value in os.environ.items() if name != "TMPDIR"}
    return subprocess.check_output(command, env=env, text=True, timeout=120)


def test_each_stage_is_shown_and_text_stays_text(sketchsat):
    markup = "</pre><script>document.title = 'run'</script><img src=x> &amp;"
    program = Path("<i>&.rise")
    program.write_text(f"# {markup}\n{Path(MATMUL).read_text()}")
    Path("<u>.sketch").write_text("map m/4: map n: map 4: reduceSeq k: ?")
    sketchsat("opt --report r.html", program, "<u>.sketch", "examples/matmul/lower1.sketch")
    assert not re.search(r"https?:|<link|url\(", Path("r.html").read_text())

    page = rendered("r.html")
    assert not re.search("<(script|img|i|u)[ >]", page)
    assert html.escape(markup, quote=False) in page and "<h1>&lt;i&gt;&amp;.rise</h1>" in page
    stages = page.split('<section class="stage">')[1:]
    assert len(stages) == 2
    for stage in stages:
        for part in ("Sketch", "Reached", "<polyline", "matching", "Derivation", 'class="enode"'):
            assert part in stage
    assert "int matmul(" in stages[-1]


def test_a_failure_leads_with_its_diagnosis(sketchsat):
    done = sketchsat(f"opt {MATMUL} examples/errors/trip-count.sketch --report r.html", exits=1)
    first = rendered("r.html").split("<section")[1]
    assert 'id="diagnosis"' in first and done.stderr.strip() in html.unescape(first)
