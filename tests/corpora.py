"""The public corpora, which are not part of the project. Tests that use them skip when they are absent."""

import gzip
import json
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("STREAMFS_CORPORA", Path(__file__).parents[2] / "shared" / "data"))


def path(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"{name} is not in STREAMFS_CORPORA")
    return FOLDER / name


def documents(name):
    with gzip.open(path(f"{name}.jsonl.gz")) as lines:
        return [json.loads(line) for line in lines]
