"""The methods beyond plain scores, as ``rank`` offers them in Python and on the command line."""

import pytest

from streamfs import InvalidOption

METHODS = [{"combine": "coverage"}, {"metric": "ts"}, {"k": "auto"}, {"half_life": "auto"}, {"clusters": 5}]


@pytest.mark.parametrize("options", METHODS, ids=str)
def test_each_result_can_be_stored_and_classified_with(collection, topics, command, options):
    collection.add_many(topics(600, shift=400))
    ((name, value),) = options.items()
    flag = "-k" if name == "k" else f"--{name.replace('_', '-')}"
    shown = command("rank", flag, value, "--save", "chosen", on=collection).stdout
    wanted = collection.rank(**options)
    assert collection.vocabularies().load("chosen") == wanted
    assert wanted.terms[0] in shown
    assert wanted.transform([[wanted.terms[0]]]).sum() == 1
    assert collection.classifier(stored="chosen").predict(wanted.terms[0]) in "abc"


@pytest.mark.parametrize("options", METHODS, ids=str)
def test_each_honours_the_window(collection, topics, options):
    old = [{**one, "tokens": [f"old{term}" for term in one["tokens"]]} for one in topics(300)]
    collection.add_many([*old, *topics(500)[300:]])
    found = collection.rank(window="2d", **options)
    assert found.documents == 200 and found.terms and not any(term.startswith("old") for term in found.terms)


@pytest.mark.parametrize("options", [one for one in METHODS if "k" not in one], ids=str)
def test_with_no_documents_or_one_label_there_is_no_error(collection, options):
    assert collection.create().rank(**options).note == "there are no documents to rank"
    collection.add_many({"text": "wheat", "labels": ["grain"]} for _ in range(60))
    assert collection.rank(**options).terms == ("wheat",)


def test_the_table_says_what_auto_chose(collection, topics, command):
    collection.add_many(topics(1200, shift=500))
    lines = command("rank", "-k", "auto", "--half-life", "auto", on=collection).stdout.splitlines()
    found = collection.rank(k="auto", half_life="auto")
    assert lines[1].startswith(f"half-life {found.details['half_life']} (errors on the newest: none 0.")
    assert lines[2].startswith(f"k {len(found)} (macro-F1 0.")
    assert lines[-1].startswith(f"and {len(found) - 20} more") and len(lines) == 25


def test_groups_are_listed_in_every_format(collection, topics, command):
    collection.add_many(topics(300))
    groups = collection.rank(k=12, clusters=3).groups
    words = "rank", "-k", 12, "--clusters", 3
    assert command(*words, "--format", "txt", on=collection).stdout.splitlines() == list(
        map("\t".join, groups)
    )
    assert len(command(*words, "--format", "csv", on=collection).stdout.splitlines()) == 13
    assert [tuple(one["group"]) for one in command.json(*words, on=collection)["terms"]] == list(groups)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"metric": "ts", "label": "a"}, "does not look at labels"),
        ({"metric": "ts", "model": "multinomial"}, "no multinomial model"),
        ({"metric": "ts", "neighbours": 0}, "neighbours is 0"),
        ({"neighbours": 3}, "option of the metric ts"),
        ({"seed": 3}, "methods that read documents"),
        ({"k": "auto", "sample": 10**9}, "sample is 1000000000"),
        ({"k": "auto", "search": "guess"}, "grow, shrink"),
        ({"k": "auto", "classifier": "svm"}, "nb, nb-presence, knn"),
        ({"k": "auto", "clusters": 3}, "not groups"),
        ({"classifier": "knn"}, "neither was asked for"),
        ({"search": "grow"}, "option of k auto"),
        ({"clusters": 10**6}, "from 1 to 2,000"),
        ({"half_life": "auto", "fdr": 0.05}, "significance cut"),
        ({"metric": "tss"}, "choose from .*ts"),
        ({"combine": "cover"}, "choose from .*coverage"),
    ],
)
def test_bad_options_are_refused_by_name(collection, options, reason):
    with pytest.raises(InvalidOption, match=reason):
        collection.create().rank(**options)
