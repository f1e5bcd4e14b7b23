import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import chi2_contingency
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.estimator_checks import parametrize_with_checks

import streamfs.sklearn as ours
from streamfs import InvalidDocument, InvalidOption
from streamfs.sklearn import TermSelector
from tests.streams import fill, stream

PAIRS = stream(300)
TEXTS, Y = map(np.array, zip(*PAIRS, strict=True))
WORDS = CountVectorizer().fit(TEXTS)
X, NAMES = WORDS.transform(TEXTS), WORDS.get_feature_names_out()
FUNCTIONS = [ours.df, ours.ig, ours.chi2, ours.mi, ours.pmi, ours.bns, ours.odds, ours.gain_ratio, ours.jlh]


@parametrize_with_checks([TermSelector(), TermSelector("chi2", 2, model="multinomial", min_df=1)])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options",
    [
        {"k": 20},
        {"metric": "ig", "percentile": 10},
        {"metric": "chi2", "fdr": 0.05},
        {"metric": "bns", "k": 9, "label": "grain"},
        {"metric": "mi", "k": 20, "model": "multinomial", "combine": "avg", "max_df": 0.2},
    ],
)
def test_it_selects_what_a_collection_does(collection, options):
    selector, vocabulary = TermSelector(**options).fit(X, Y), fill(collection, PAIRS).rank(**options)
    assert tuple(NAMES[selector.ranking_]) == vocabulary.terms != ()
    assert selector.get_feature_names_out(NAMES).tolist() == sorted(vocabulary.terms)
    assert (selector.transform(X) != X[:, selector.get_support()]).nnz == 0


def test_a_matrix_of_flags_gives_several_labels(collection):
    lists = [[label, "long"] if len(text) > 60 else [label] for text, label in PAIRS]
    expected = fill(collection, zip(TEXTS.tolist(), lists, strict=True)).rank("chi2", 20)
    flags = MultiLabelBinarizer().fit_transform(lists)
    for target in (flags, sparse.csr_matrix(flags)):
        assert tuple(NAMES[TermSelector("chi2", 20).fit(X, target).ranking_]) == expected.terms


@pytest.mark.parametrize("model", ["binary", "multinomial"])
def test_batches_in_any_order_equal_one_fit(model):
    whole, parts = TermSelector(k=20, model=model).fit(X, Y), TermSelector(k=20, model=model)
    for rows in np.array_split(np.argsort(Y)[::-1], 7):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(X[rows], Y[rows])))
        assert parts.get_support().any()
    np.testing.assert_array_equal(parts.ranking_, whole.ranking_)
    np.testing.assert_allclose(parts.scores_, whole.scores_)


def test_stored_zeros_repeats_and_weights_change_no_presence():
    doubled = sparse.csr_matrix((np.repeat(X.data, 2), np.repeat(X.indices, 2), X.indptr * 2), X.shape)
    padded = sparse.csr_matrix(np.ones(X.shape))
    padded.data[:] = X.toarray().ravel()
    for matrix in (doubled, padded, X / 7, X.toarray() > 0, X.tocsc()):
        np.testing.assert_array_equal(ours.chi2(matrix, Y), ours.chi2(X, Y))
    assert (doubled.nnz, padded.nnz) == (2 * X.nnz, np.prod(X.shape))


def test_scores_equal_scikit_learns_and_scipys():
    present = (X > 0).toarray()
    bits = mutual_info_classif(present, Y, discrete_features=True) / np.log(2)
    np.testing.assert_allclose(ours.ig(X, Y), bits, atol=1e-12)
    tables = (np.bincount(2 * column + (Y == "grain"), minlength=4).reshape(2, 2) for column in present.T)
    expected = [chi2_contingency(table, correction=False).statistic for table in tables]
    np.testing.assert_allclose(ours.chi2(X, Y, label="grain"), expected, atol=1e-12)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_score_function_fits_select_k_best(function, collection):
    selector = pickle.loads(pickle.dumps(SelectKBest(function, k=10).fit(X, Y)))
    ranking = fill(collection, PAIRS).rank(function.__name__.replace("_", "-"), "all", min_df=1)
    scores = dict(zip(NAMES, selector.scores_, strict=True))
    assert scores == pytest.approx({one.term: one.score for one in ranking})
    assert selector.transform(X).shape == (300, 10)


def test_a_column_that_no_document_has_is_never_the_best():
    matrix = sparse.hstack([X, sparse.csr_matrix((300, 1))])
    for function in FUNCTIONS:
        assert not SelectKBest(function, k=10).fit(matrix, Y).get_support()[-1]


def test_it_is_tuned_in_a_pipeline():
    pipeline = make_pipeline(CountVectorizer(), TermSelector(), MultinomialNB())
    search = GridSearchCV(pipeline, {"termselector__k": [1, 20]}, cv=3).fit(TEXTS, Y)
    assert search.best_params_ == {"termselector__k": 20}
    assert "grain0" in search.best_estimator_[:-1].get_feature_names_out()


@pytest.mark.parametrize(
    ("options", "target", "error"),
    [
        ({"label": "rice"}, Y, InvalidOption),
        ({"k": "auto"}, Y, InvalidOption),
        ({}, np.linspace(0, 1, 300), InvalidDocument),
        ({}, np.full((300, 2), 2), InvalidDocument),
        ({}, np.full(300, " "), InvalidDocument),
    ],
)
def test_misuse_is_refused(options, target, error):
    with pytest.raises(error):
        TermSelector(**options).fit(X, target)
