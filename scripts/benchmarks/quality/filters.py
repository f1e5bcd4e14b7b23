"""Yang and Pedersen's comparison of five metrics under kNN, and groups of terms beside single terms."""

from collections.abc import Sequence

from harness import print_table

from quality.corpora import Corpora, evaluate, verdict
from streamfs.learn.evaluation import Row

METRICS = ("ig", "chi2", "df", "ts", "pmi")
SHARES = ("0.5%", "2%", "5%", "10%", "25%", "50%", "75%", "all")
REPORTED = {("df", "10%"), ("pmi", "2%"), ("ts", "25%"), ("ts", "10%"), ("ts", "5%")}
CLOSE = 0.005


def run(corpora: Corpora) -> None:
    for name, title in corpora.among(["reuters21578", "zh_sogou", "webkb"]):
        sides = corpora.split(name, False)
        found = evaluate(sides, methods=METRICS, k=SHARES, classifier="knn", min_df=1)
        # The same numbers of terms, from those that the default min_df lets through.
        shares = {row.k: row.size for row in found.rows if row.size in SHARES[:4]}
        floored = evaluate(sides, methods=METRICS[:2], k=list(shares), classifier="knn").rows
        rows = [
            *found.rows,
            *(row._replace(method=f"{row.method} --min-df 3", size=shares[row.k]) for row in floored),
        ]
        print(f"{title}, {found.title}; 11-point average precision\n")
        _table(rows, "precision")
        print()
        whole = next(row.precision for row in rows if row.size == "all")
        for row in rows:
            gap = row.precision - whole
            if row.method.startswith(METRICS[:2]) and row.size == "2%":
                print(f"- {row.method} at 2%: {gap:+.4f} against all terms, {verdict(gap >= -CLOSE)}")
            elif (row.method, row.size) in REPORTED:
                print(f"- {row.method} at {row.size}: {gap:+.4f}")
        print()
        corpora.draw(f"filters-{name}", found.chart("precision"), f"{title}, kNN")


def clusters(corpora: Corpora) -> None:
    for name, title in corpora.among(["20news", "zh_sogou"]):
        methods = ("chi2", "mi:round-robin", "mi:coverage", "clusters")
        found = evaluate(corpora.split(name), methods=methods, k=(20, 50, 100, 500, 2000, "all"))
        print(f"{title}, {found.title}; accuracy\n")
        _table(found.rows, "accuracy")
        print()
        corpora.draw(f"clusters-{name}", found.chart("accuracy"), f"{title}, Naive Bayes")


def _table(found: Sequence[Row], measure: str) -> None:
    sizes = {row.size: f"{row.k:,}" if row.size.isdigit() else f"{row.size} ({row.k:,})" for row in found}
    rows = {row.method: dict.fromkeys(sizes, "") for row in found}
    for row in found:
        rows[row.method][row.size] = f"{getattr(row, measure):.3f}"
    print_table(["Method", *sizes.values()], [[f"`{name}`", *row.values()] for name, row in rows.items()])
