import json
import random

import pytest

from streamfs.counts.counts import Counts
from streamfs.select.documents import Documents
from streamfs.text.analyser import Analyser
from tests import reference

START = 1_700_006_400  # a midnight


@pytest.fixture
def counted():
    """Documents in memory, beside their counts."""

    def count(documents, hierarchy=None):
        bags = Analyser().bags([one["tokens"] for one in documents])
        return Documents.of(bags, [tuple(one["labels"]) for one in documents], Counts(hierarchy)).recounted()

    return count


@pytest.fixture
def topics():
    """A stream of 100 documents a day. Every ``shift`` documents, each label takes the next one's words."""

    def generate(count, shift=None, labels="abc", seed=0):
        chance, documents = random.Random(seed), []
        for number in range(count):
            own = chance.randrange(len(labels))
            topic = (own + number // (shift or count)) % len(labels)
            signs = [f"s{topic}x{chance.randrange(20)}" for _ in range(2)]
            noise = [f"n{chance.randrange(600)}" for _ in range(12)]
            time = START + number * reference.DAY // 100
            documents.append(
                {"id": str(number), "tokens": signs + noise, "labels": [labels[own]], "time": time}
            )
        return documents

    return generate


@pytest.fixture
def write(tmp_path):
    def write(documents, name="documents.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(one) + "\n" for one in documents))
        return tmp_path / name

    return write
