"""A plain recount and plain scores, written from the definitions, sharing no code with the product."""

import math
from collections import Counter, defaultdict
from statistics import NormalDist

DAY = 86_400


def newest(messages):
    """Each id's newest version, from (fields, arrival) pairs with times in seconds. Deletes are left out."""
    latest = {}
    for fields, _ in sorted(messages, key=lambda pair: (min(pair[0].get("time", pair[1]), pair[1]), pair[1])):
        latest[fields["id"]] = fields
    return [fields for fields in latest.values() if not fields.get("delete")]


def with_ancestors(labels, separator):
    if separator is None:
        return set(labels)
    return {
        separator.join(label.split(separator)[: n + 1])
        for label in labels
        for n in range(label.count(separator) + 1)
    }


def recount(documents, separator=None, weights=None):
    """(term, label) -> [documents, occurrences], with "" for any term or any label."""
    counts = defaultdict(lambda: [0, 0])
    for document, weight in zip(documents, weights or [1] * len(documents), strict=True):
        terms = Counter(document["tokens"])
        for label in with_ancestors(document["labels"], separator) | {""}:
            for term, times in [*terms.items(), ("", terms.total())]:
                counts[term, label][0] += weight
                counts[term, label][1] += weight * times
    return dict(counts)


def stored(collection, **span):
    return {(row.term, row.label): [row.documents, row.occurrences] for row in collection.counts(**span)}


def table(documents, weights, term, label, multinomial=False):
    """Each cell is summed on its own, so nothing is lost to subtraction."""
    cells = [0.0] * 4
    for document, weight in zip(documents, weights, strict=True):
        outside, times = label not in document["labels"], document["tokens"].count(term)
        cells[outside] += weight * (times if multinomial else times > 0)
        cells[2 + outside] += weight * (len(document["tokens"]) - times if multinomial else times == 0)
    return cells


def _plogp(cell, row, column, total):
    return cell / total * math.log2(cell * total / (row * column)) if cell else 0.0


def entropy(*parts):
    return -sum(part / sum(parts) * math.log2(part / sum(parts)) for part in parts if part)


def score(metric, a, b, c, d):
    n = a + b + c + d
    if metric == "df":
        return a
    if not (a + b and c + d and a + c and b + d):
        return 0.0
    share = _plogp(a, a + b, a + c, n) + _plogp(c, c + d, a + c, n)
    mi = share + _plogp(b, a + b, b + d, n) + _plogp(d, c + d, b + d, n)
    probits = [NormalDist().inv_cdf(min(max(rate, 0.0005), 0.9995)) for rate in (a / (a + c), b / (b + d))]
    inside, overall = a / (a + c), (a + b) / n
    return {
        "share": share,
        "mi": mi,
        "ig": mi,
        "gain-ratio": mi / entropy(a + b, c + d),
        "chi2": n * (a * d - b * c) ** 2 / ((a + b) * (c + d) * (a + c) * (b + d)),
        "pmi": math.log2(a * n / ((a + b) * (a + c))) if a else 0.0,
        "bns": abs(probits[0] - probits[1]),
        "odds": math.log2((a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5))),
        "jlh": max(inside - overall, 0) * inside / overall,
    }[metric]


def scores(documents, metric, combine=None, weights=None, labels=None, multinomial=False):
    """Term -> score over all labels. With no combiner, the overall form of df, ig or gain-ratio."""
    weights = weights or [1] * len(documents)
    labels = labels or {label for document in documents for label in document["labels"]}
    result = {}
    for term in {term for document in documents for term in document["tokens"]}:
        tables = [table(documents, weights, term, label, multinomial) for label in labels]
        a, b, c, d = tables[0]
        if metric == "pmi":
            tables = [cells for cells in tables if cells[0]]
        if combine == "max":
            result[term] = max((score(metric, *cells) for cells in tables), default=0.0)
        elif combine == "avg":
            result[term] = sum((t[0] + t[2]) / sum(t) * score(metric, *t) for t in tables)
        elif metric == "df":
            result[term] = a + b
        else:
            gain = sum(score("share", *cells) for cells in tables)
            result[term] = gain if metric == "ig" else gain / entropy(a + b, c + d) if c + d else 0.0
    return result


def round_robin(documents, metric, k):
    """(term, label) in the order of choosing, for labels that are all large enough for a full share."""
    terms = {term for document in documents for term in document["tokens"]}
    queues = {}
    for label in {label for document in documents for label in document["labels"]}:
        tables = {term: table(documents, [1] * len(documents), term, label) for term in terms}
        positive = [
            (term, cells) for term, cells in tables.items() if cells[0] * cells[3] > cells[1] * cells[2]
        ]
        queues[label] = sorted((-float(f"{score(metric, *cells):.12g}"), term) for term, cells in positive)
    chosen = {}

    def remaining(label):
        return [pair for pair in queues[label] if pair[1] not in chosen]

    while turns := sorted((remaining(label)[0][0], label) for label in queues if remaining(label)):
        for _, label in turns:
            if remaining(label):
                chosen[remaining(label)[0][1]] = label
    return list(chosen.items())[:k]


def generate(chance, count, labels=("a", "b", "c", "d"), terms=40, several=0.3):
    """Documents with skewed terms that lean towards their labels. Some terms are long, or not ASCII."""
    words = [
        ("t{}", "a-term-of-more-than-sixteen-bytes-{}", "词{}")[i % 7 % 3].format(i) for i in range(terms)
    ]
    documents = []
    for number in range(count):
        own = chance.sample(labels, min(len(labels), 1 + (chance.random() < several)))
        shift = labels.index(own[0]) * 5
        picks = (
            int(terms ** chance.random()) - 1 + shift * (chance.random() < 0.5)
            for _ in range(chance.randrange(12))
        )
        documents.append(
            {"id": str(number), "tokens": [words[pick % terms] for pick in picks], "labels": own}
        )
    return documents
