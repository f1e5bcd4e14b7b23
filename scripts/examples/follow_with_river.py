"""A river linear model that follows a live collection through a change of topics.

Usage: python scripts/examples/follow_with_river.py

Eight days of generated mail go into a temporary collection on STREAMFS_URL. On the fifth, topics change.
"""

import random
import secrets

from river import linear_model, metrics, optim

import streamfs
from streamfs.river import LiveVocabulary

COMMON = "please today attached week thanks regards note time new best team update".split()  # noqa: SIM905
TOPICS = [
    {"spam": ["lottery", "winner", "prize", "claim"], "ham": ["budget", "agenda", "minutes", "forecast"]},
    {"spam": ["crypto", "wallet", "token", "airdrop"], "ham": ["release", "deploy", "review", "branch"]},
]


def mail(day: int) -> list[dict[str, str]]:
    chance, topics = random.Random(day), TOPICS[day > 4]
    return [
        {
            "text": " ".join(chance.sample(COMMON, 6) + chance.sample(topics[label], 2)),
            "label": label,
            "time": f"2024-03-{day:02}",
        }
        for label in chance.choices(list(topics), k=200)
    ]


def follow(collection: streamfs.Collection) -> None:
    collection.add_many(mail(1))
    terms = LiveVocabulary(collection, "chi2", k=8, half_life="1d")
    # river keeps weights by name, so a term that stays keeps its weight and a new one starts from 0.
    model = terms | linear_model.LogisticRegression(optim.SGD(0.1))
    print("day  accuracy  added  removed  best terms")
    for day in range(2, 9):
        accuracy, messages = metrics.Accuracy(), mail(day)
        before = set(terms.vocabulary.terms)
        for message in messages:
            text, is_spam = message["text"], message["label"] == "spam"
            accuracy.update(is_spam, model.predict_one(text))
            model.learn_one(text, is_spam)
        collection.add_many(messages)  # Any other process could do this.
        terms.refresh()  # It does so by itself once a second, and these days pass faster.
        after = set(terms.vocabulary.terms)
        best = " ".join(terms.vocabulary.terms[:4])
        print(f"{day:3}  {accuracy.get():8.2f}  {len(after - before):5}  {len(before - after):7}  {best}")
    terms.close()


if __name__ == "__main__":
    with streamfs.Collection(f"example-{secrets.token_hex(4)}", bucket="1d") as temporary:
        try:
            follow(temporary.create())
        finally:
            temporary.drop()
