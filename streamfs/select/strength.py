"""Term strength: P(t in y | t in x) over ordered pairs of similar documents (Yang and Wilbur 1996)."""

import numpy as np

from streamfs.arrays import Floats, Ints
from streamfs.select.documents import Documents, Matrix, inverse_frequencies, presence, unit_vectors

_BLOCK = 1 << 21  # cosines held at once
_PAIRS = 1 << 13
_DENSE = 400  # The commonest terms make most of the products, and a dense product is far faster.


def strengths(documents: Documents, neighbours: float) -> Floats:
    """The strength of every term, by number: 0 for one that is in no pair. A pair has its lesser weight."""
    vectors = unit_vectors(documents.terms, inverse_frequencies(documents.terms))
    first, second = similar_pairs(vectors, max(round(len(documents) * neighbours / 2), 1))
    weights = np.minimum(documents.weights[first], documents.weights[second])
    present = presence(documents.terms)
    present.sort_indices()
    both = np.zeros(present.shape[1])
    for start in range(0, len(first), _PAIRS):
        part = slice(start, start + _PAIRS)
        both += 2 * weights[part] @ present[first[part]].multiply(present[second[part]])
    either = np.bincount(np.append(first, second), np.tile(weights, 2), len(documents)) @ present
    result: Floats = np.divide(both, either, out=np.zeros(len(both)), where=either > 0)
    return result


def similar_pairs(vectors: Matrix, count: int) -> tuple[Ints, Ints]:
    """The rows of the pairs with the highest cosines above 0, found a block of rows at a time."""
    size = vectors.shape[0]
    order = np.argsort(-np.bincount(vectors.indices, minlength=vectors.shape[1]), kind="stable")
    common, rare = vectors[:, order[:_DENSE]].toarray(), vectors[:, order[_DENSE:]]
    columns = rare.T.tocsr()
    pairs, cosines, threshold = np.empty(0, np.int64), np.empty(0, np.float32), 0.0
    step = max(_BLOCK // max(size, 1), 1)
    for start in range(0, size, step):
        rows = slice(start, start + step)
        block = np.triu(common[rows] @ common[start:].T + (rare[rows] @ columns).toarray()[:, start:], 1)
        first, second = np.nonzero(block > threshold)
        pairs = np.append(pairs, (first + start) * size + second + start)
        cosines = np.append(cosines, block[first, second])
        if len(pairs) > count:
            threshold = np.partition(cosines, -count)[-count]
            kept = np.append(np.flatnonzero(cosines > threshold), np.flatnonzero(cosines == threshold))[
                :count
            ]
            pairs, cosines = pairs[kept], cosines[kept]
    return pairs // max(size, 1), pairs % max(size, 1)
