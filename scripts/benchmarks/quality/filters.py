"""Yang and Pedersen's comparison of five metrics under kNN, and groups of terms beside single terms."""

from harness import print_table

from quality.corpora import Corpora, Evaluation, evaluate, verdict

METRICS = ("ig", "chi2", "df", "ts", "pmi")
SHARES = ("0.5%", "2%", "5%", "10%", "25%", "50%", "75%", "all")
CLOSE = 0.005


def run(corpora: Corpora) -> None:
    for name, title in corpora.among(["reuters21578", "zh_sogou", "webkb"]):
        found = evaluate(corpora.split(name, False), methods=METRICS, k=SHARES, classifier="knn", min_df=1)
        print(f"{title}, {found.title}; 11-point average precision\n")
        _table(found, "precision")
        scores = {(row.method, row.size): row.precision for row in found.rows}
        whole = scores["df", "all"]
        print()
        for metric in ("ig", "chi2"):
            gap = scores[metric, "2%"] - whole
            print(f"- {metric} at 2%: {gap:+.4f} against all terms, {verdict(gap >= -CLOSE)}")
        for metric, share in (("df", "10%"), ("pmi", "2%"), ("ts", "50%"), ("ts", "25%")):
            print(f"- {metric} at {share}: {scores[metric, share] - whole:+.4f}")
        print()
        corpora.draw(f"filters-{name}", found.chart("precision"), f"{title}, kNN")


def clusters(corpora: Corpora) -> None:
    for name, title in corpora.among(["20news", "zh_sogou"]):
        methods = ("chi2", "mi:round-robin", "mi:coverage", "clusters")
        found = evaluate(corpora.split(name), methods=methods, k=(20, 50, 100, 500, 2000, "all"))
        print(f"{title}, {found.title}; accuracy\n")
        _table(found, "accuracy")
        print()
        corpora.draw(f"clusters-{name}", found.chart("accuracy"), f"{title}, Naive Bayes")


def _table(found: Evaluation, measure: str) -> None:
    sizes = {
        row.size: f"{row.k:,}" if row.size.isdigit() else f"{row.size} ({row.k:,})" for row in found.rows
    }
    rows: dict[str, list[str]] = {}
    for row in found.rows:
        rows.setdefault(f"`{row.method}`", []).append(f"{getattr(row, measure):.3f}")
    print_table(["Method", *sizes.values()], [[method, *scores] for method, scores in rows.items()])
