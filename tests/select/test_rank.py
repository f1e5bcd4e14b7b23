import random

import numpy as np
import pytest
from scipy import stats

from streamfs import InvalidOption
from streamfs.select.metrics import METRICS
from streamfs.select.query import Query
from streamfs.select.rank import rank
from tests import reference

METHODS = [(name, how) for name in METRICS for how in ("max", "avg")] + [
    (name, None) for name in ("df", "ig", "gain-ratio")
]


@pytest.fixture(autouse=True, params=["sparse", "dense"])
def _scoring(request, monkeypatch):
    """Counts as small as these would otherwise never be scored in the way that large ones are."""
    if request.param == "sparse":
        monkeypatch.setattr("streamfs.select.scores._FEW", 0)


def ranked(counts, *arguments, **options):
    selection = rank(counts, Query(*arguments, **{"min_df": 1, **options}))
    return dict(zip(selection.terms, selection.scores, strict=True))


@pytest.mark.parametrize("model", ["binary", "multinomial"])
@pytest.mark.parametrize(("metric", "combine"), METHODS)
def test_scores_equal_their_definitions(count, metric, combine, model):
    for seed, labels in enumerate(["ab", "abcd", "abcdefg"]):
        documents = reference.generate(random.Random(seed), 40, tuple(labels), several=0.3 * seed)
        expected = reference.scores(documents, metric, combine, multinomial=model == "multinomial")
        found = ranked(count(documents), metric, "all", combine=combine, model=model)
        assert found == pytest.approx(expected, abs=1e-11)
        assert list(found) == sorted(found, key=lambda term: (-float(f"{found[term]:.12g}"), term))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("metric", ["mi", "chi2", "df", "bns"])
def test_round_robin_equals_its_definition(count, metric, seed):
    documents = reference.generate(random.Random(seed), 120, terms=60)
    found = rank(count(documents), Query(metric, 25, combine="round-robin", min_df=1))
    assert list(zip(found.terms, found.labels, strict=True)) == reference.round_robin(documents, metric, 25)


@pytest.mark.parametrize("seed", range(12))
def test_pruned_top_k_equals_unpruned_as_documents_arrive(count, seed):
    chance = random.Random(seed)
    labels = tuple("abcdefghijkl"[: chance.choice([2, 3, 12])])
    documents = reference.generate(chance, 1500, labels, chance.choice([30, 600]), chance.choice([0, 0.3]))
    if seed % 3 == 0:  # one label far larger than the rest
        documents = [one for one in documents if "a" in one["labels"] or chance.random() < 0.1]
    queries = [
        Query(metric, chance.choice([1, 7, 50, 400]), min_df=chance.choice([1, 3]), model=model, **way)
        for metric in ("chi2", "mi", "ig", "jlh")
        for model in ("binary", "multinomial")
        for way in (
            {},
            {"combine": "avg"},
            {"combine": "round-robin"},
            {"label": "a"},
            {"label": "a", "negative": True},
        )
    ]
    counts = None
    for part in np.split(np.array(documents), [len(documents) // 3, len(documents) - 5]):
        counts = count(list(part), counts)
        for query in queries:
            pruned, full = rank(counts, query), rank(counts, query, prune=False)
            assert pruned._replace(scores=None) == full._replace(scores=None), query
            assert pruned.scores == pytest.approx(full.scores, rel=1e-12, abs=1e-15)


def test_a_label_ranks_only_terms_that_are_more_common_in_it(count):
    counts = count([{"tokens": ["in"], "labels": ["a"]}, {"tokens": ["out"], "labels": ["b"]}])
    assert ranked(counts, "chi2", label="a") == {"in": 2}
    assert ranked(counts, "chi2", label="a", negative=True) == {"in": 2, "out": 2}
    assert ranked(counts, "ig", label="a") == ranked(counts, "mi", label="a")
    assert ranked(counts, "pmi", label="a", negative=True) == {"in": 1}


def test_a_mistyped_label_does_not_get_a_full_share(count):
    documents = reference.generate(random.Random(0), 400, ("a", "b"), terms=300)
    slip = {"tokens": sorted({term for one in documents[:20] for term in one["tokens"]}), "labels": ["aa"]}
    labels = rank(count([*documents, slip]), Query(k=42)).labels
    assert (labels.count("a"), labels.count("b"), labels.count("aa")) == (20, 20, 2)
    assert "aa" not in labels[:15]


def test_terms_that_no_label_chose_come_last(count):
    counts = count([{"tokens": ["all", "x"], "labels": ["a"]}, {"tokens": ["all", "y"], "labels": ["b"]}])
    found = rank(counts, Query(min_df=1))
    assert (found.terms, found.labels) == (["x", "y", "all"], ["a", "b", None])


def test_a_users_function_is_a_metric(count):
    counts = count(reference.generate(random.Random(1), 60))

    def own_chi2(a, b, c, d):
        return (a + b + c + d) * (a * d - b * c) ** 2 / ((a + b) * (c + d) * (a + c) * (b + d))

    assert ranked(counts, own_chi2, 10) == pytest.approx(ranked(counts, "chi2", 10))


def test_cuts(count):
    counts = count(reference.generate(random.Random(2), 300, terms=100))
    everything, dfs = ranked(counts, "chi2", "all"), ranked(counts, "df", "all")
    assert list(ranked(counts, "chi2", percentile=10)) == list(everything)[: -(-len(everything) // 10)]
    assert ranked(counts, "chi2", min_score=5) == {t: s for t, s in everything.items() if s >= 5}
    assert set(ranked(counts, "chi2", "all", min_df=5, max_df=30)) == {t for t in dfs if 5 <= dfs[t] <= 30}
    assert ranked(counts, "df", max_df=0.1) == ranked(counts, "df", max_df=30)
    assert min(ranked(counts, min_score=0.02).values()) >= 0.02


def test_significance_cuts_equal_scipys(count):
    counts = count(reference.generate(random.Random(3), 1000, ("a", "b"), terms=100, several=0))
    scores = ranked(counts, "chi2", "all")
    terms, p = np.array(list(scores)), stats.chi2.sf(list(scores.values()), 1)
    expected = {"fpr": p, "fdr": stats.false_discovery_control(p), "fwe": p * len(p)}
    for test, adjusted in expected.items():
        assert list(ranked(counts, "chi2", **{test: 0.2})) == terms[adjusted <= 0.2].tolist() != []


def test_kept_terms_count_towards_k_and_dropped_ones_never_appear(count):
    counts = count(reference.generate(random.Random(4), 200))
    order = ranked(counts, "chi2", "all")
    best, worst = list(order)[:4], list(order)[-1]
    found = ranked(counts, "chi2", 4, keep=[worst, "unseen", best[1]], drop=[best[0]])
    assert found == pytest.approx({**{term: order[term] for term in (*best[1:3], worst)}, "unseen": 0})


def test_an_empty_result_names_min_df_as_the_cause(count):
    found = rank(count([{"tokens": ["x"], "labels": ["a"]}]), Query())
    assert found.terms == [] and "min_df" in found.note


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "chi"},
        {"k": -1},
        {"k": 1.5},
        {"combine": "sum"},
        {"model": "tf"},
        {"max_df": 1.5},
        {"percentile": 101},
        {"fdr": 0},
        {"min_score": float("nan")},
        {"label": "a", "combine": "max"},
        {"keep": ["x"], "drop": ["x"]},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(InvalidOption):
        Query(**options)
