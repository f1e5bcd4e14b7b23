"""Small generated streams of labelled texts, and Naive Bayes refitted on them by scikit-learn."""

import random

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB


def stream(size, labels=("crude", "grain", "trade"), seed=0, topics=None):
    """Pairs of a text and a label. A label favours the words of its topic, by default its own name."""
    chance, pairs = random.Random(seed), []
    for _ in range(size):
        label = chance.choice(labels)
        words = [
            (topics or {}).get(label, chance.choice([label, label, *labels]))
            + str(int(chance.expovariate(0.3)))
            if chance.random() < 0.5
            else f"word{int(chance.expovariate(0.05))}"
            for _ in range(chance.randint(3, 14))
        ]
        pairs.append((" ".join(words), label))
    return pairs


def fill(collection, pairs):
    collection.add_many({"text": text, "labels": label} for text, label in pairs)
    return collection


def rank_as(collection, terms):
    """Make these the only terms, in this order by ``df``."""
    words = terms.split()
    collection.add_many({"id": n, "tokens": words[: 20 - n], "label": "a"} for n in range(20))
    return collection


def refit(pairs, terms, texts, weights=None, alpha=0.1, binary=False):
    """For each text, the probability of each label."""
    words = CountVectorizer(vocabulary=terms, analyzer=str.split, binary=binary)
    known, labels = zip(*pairs, strict=True)
    model = MultinomialNB(alpha=alpha).fit(words.transform(known), labels, weights)
    rows = np.asarray(model.predict_proba(words.transform(texts))).tolist()
    return [dict(zip(model.classes_.tolist(), row, strict=True)) for row in rows]
