import numpy as np
import pytest

from streamfs.counts.counts import Counts
from streamfs.counts.listing import rows
from streamfs.counts.table import Table
from streamfs.counts.tally import Fold


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("largest", [0, 127, 128, 2**15, 2**31, 2**40])
def test_a_table_survives_encoding(compress, largest):
    values = np.array([largest, -largest, 1], np.int64)
    table = Table(b"x\0y\0", [[-3, "a", 1, 2, 3]], np.array([1, 0, 1], np.int32), values, values[::-1])
    decoded = Table.decode(table.encode(compress))
    assert decoded[:2] == table[:2]
    assert [array.tolist() for array in decoded[2:]] == [array.tolist() for array in table[2:]]


def test_counts_pass_32_bits_without_wrapping():
    big = 2**31 - 5
    values = np.array([big, big], np.int32)
    columns = [(0, label, big, big, 1) for label in ("", "a")]
    table = Table(b"x\0", columns, np.zeros(2, np.int32), values, values)
    one_by_one, together = Counts(), Counts()
    for _ in range(3):
        one_by_one.add_tables([table])
    together.add_tables([table] * 3)
    folded = Counts()
    folded.add_tables([Table.decode(Fold([table] * 3).total().encode(compress=True))])
    for counts in (one_by_one, together, folded):
        assert list(rows(counts))[-1] == ("x", "a", 3 * big, 3 * big)
