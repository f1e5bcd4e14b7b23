import numpy as np
import pytest

from streamfs.counts.table import Table


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("largest", [0, 127, 128, 2**15, 2**31, 2**40])
def test_a_table_survives_encoding(compress, largest):
    values = np.array([largest, -largest, 1], np.int64)
    table = Table(b"x\0y\0", [[-3, "a", 1, 2, 3]], np.array([1, 0, 1], np.int32), values, values[::-1])
    decoded = Table.decode(table.encode(compress))
    assert decoded[:2] == table[:2]
    assert [array.tolist() for array in decoded[2:]] == [array.tolist() for array in table[2:]]
