import pytest

from streamfs.counts import taxonomy
from streamfs.counts.counts import Counts
from streamfs.counts.tally import tally
from streamfs.text.analyser import Analyser


@pytest.fixture
def count():
    """Counts documents in memory, into new counts or given ones."""

    def count(documents, counts=None):
        counts = counts or Counts()
        bags = Analyser().bags([one["tokens"] for one in documents])
        places = [(0, taxonomy.expand(tuple(one["labels"]), None)) for one in documents]
        counts.add_tables([tally(bags, places)])
        return counts

    return count
