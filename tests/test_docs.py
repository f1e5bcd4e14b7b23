"""The manual's examples run, and its links lead somewhere.

Blocks marked ``sh`` or ``python`` run in the order of their page, in one empty folder, against a new server.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Valkey

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNER = """
import json, subprocess, sys
names = {"__name__": "__main__"}
for language, code in json.loads(sys.argv[1]):
    print(code, flush=True)
    if language == "sh":
        subprocess.run(["bash", "-ec", code], check=True)
    else:
        exec(code, names)
"""


def examples(page):
    return [
        block for block in BLOCK.findall(page.read_text(encoding="utf-8")) if block[0] in ("sh", "python")
    ]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    with Valkey() as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            [sys.executable, "-c", RUNNER, json.dumps(examples(page))],
            cwd=tmp_path,
            env={**os.environ, "STREAMFS_URL": server.url, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert done.returncode == 0, done.stdout[-1500:] + done.stderr[-3000:]


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []
