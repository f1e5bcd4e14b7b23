"""The methods that read documents, beside one ``CountVectorizer`` fit on the same documents."""

from harness import best_of, print_table, server
from sklearn.feature_extraction.text import CountVectorizer

import streamfs
from quality.corpora import Corpora, verdict

RUNS = 3
METHODS = {
    "`--combine coverage -k 1000`": {"combine": "coverage", "k": 1000},
    "`-k auto`": {"k": "auto"},
    "`-k auto --search shrink`": {"k": "auto", "search": "shrink"},
}


def run(corpora: Corpora) -> None:
    for name, title in corpora.among(["20news"]):
        documents = corpora.stream(name)
        texts = [one["text"] for one in documents]
        peer = best_of(RUNS, lambda texts=texts: CountVectorizer().fit(texts))
        rows = [["`CountVectorizer().fit`", f"{peer:.2f}", "1.00", ""]]
        with server() as url:
            with streamfs.Collection(url=url) as collection:
                collection.add_many(documents)
            for method, options in METHODS.items():
                ours = best_of(RUNS, lambda url=url, options=options: _rank(url, options))
                rows.append([method, f"{ours:.2f}", f"{ours / peer:.2f}", verdict(ours < peer)])
        print_table([f"{title}, best of {RUNS}", "Seconds", "Ratio", "Target"], rows)


def _rank(url: str, options: dict[str, object]) -> None:
    """On a new connection, so that reading the counters and the ledger is timed too."""
    with streamfs.Collection(url=url) as collection:
        collection.rank(**options)
