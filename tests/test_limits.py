"""Input past a stated limit is refused, with its cause, by a process whose memory is capped."""

import sys

import pytest

from scripts.benchmarks import oversized
from streamfs import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap and the peak are Linux's")


@pytest.mark.parametrize("name", oversized.CASES)
def test_it_is_refused_in_one_line_under_the_cap(name, collection, tmp_path):
    case = oversized.CASES[name]
    outcome = oversized.run(case, tmp_path, "--url", collection.server.url, "-c", collection.name)
    (message,) = outcome.errors.splitlines()
    assert outcome.status == 1
    assert case.file in message
    assert case.cause in message
    # Some files have one good row before the bad one.
    assert not collection.exists() or collection.stats()["documents"] <= 1


def test_input_at_each_limit_is_counted(collection):
    documents = [
        {"text": "a" * limits.MESSAGE_BYTES},
        {"text": "wheat", "id": "a" * limits.ID_BYTES},
        {"text": "wheat", "labels": list(range(limits.LABELS))},
        {"text": "wheat", "labels": "a" * limits.LABEL_CHARACTERS},
        {"tokens": ["a" * limits.TOKEN_BYTES]},
    ]
    report = collection.add_many({"labels": "grain", **one} for one in documents)
    assert (report.added, report.errors) == (len(documents), [])


def test_a_run_of_letters_past_the_limit_is_no_word(collection):
    longest = "a" * limits.WORD_BYTES
    collection.add_many([{"text": f"{longest} {longest}b", "label": "grain"}])
    assert list(collection.rank("df", min_df=1).terms) == [longest]
