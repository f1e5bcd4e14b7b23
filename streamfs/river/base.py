"""What the estimators that learn in process share with those that follow a collection."""

import abc
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from river import base

from streamfs.arrays import Floats
from streamfs.document import parse_labels
from streamfs.features import Features, Item, checked, term_of
from streamfs.naive_bayes import probabilities
from streamfs.river.inputs import Batch, field
from streamfs.serving.online import labels_of
from streamfs.vocabulary import Vocabulary


class Selecting(base.Transformer):
    """Turns documents into the features of whichever vocabulary is current."""

    on: Hashable | None
    weighting: str
    _last: tuple[str, Features, dict[str, float]] | None = None

    @abc.abstractmethod
    def _features(self, documents: Any) -> Features:
        """The columns for these documents."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_last"}

    def transform_one(self, x: Any) -> dict[Any, Any]:
        """The selected terms of a document, with their weights."""
        x = field(x, self.on)
        features = self._features(x)
        if type(x) is str:  # Test-then-train asks twice for each text.
            last = self._last
            if last is None or last[0] is not x or last[1] is not features:
                last = self._last = x, features, features.one(x, self.weighting)
            return last[2].copy()
        if not isinstance(x, Mapping):
            return features.one(x, self.weighting)
        try:
            "".join(x), sum(x.values())
        except TypeError:
            checked(x)  # A sample that holds a text would otherwise look like one with no selected term.
            keys = {term_of(key): key for key in x}
            found = features.of_bag({term: x[key] for term, key in keys.items()}, self.weighting)
            return {keys.get(term, term): value for term, value in found.items()}
        return features.of_bag(x, self.weighting)

    def transform_many(self, X: Any) -> Any:
        """A frame with a column for each selected term, from a series of texts or a frame of counts."""
        batch = Batch(X, self.on)
        features = self._features(batch)
        if not batch.is_counted:
            return batch.frame(features.many(batch.data.to_list(), self.weighting), list(features.names))
        terms = batch.terms()
        places = [place for place, term in enumerate(terms) if term in features.columns]
        if not places:
            batch.matrix()  # It refuses a frame of texts.
        keys = {terms[place]: batch.keys[place] for place in places}
        matrix = features.of_matrix(batch.matrix(places), [terms[at] for at in places], self.weighting)
        return batch.frame(matrix, [keys.get(name, name) for name in features.names])


class Model(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def labels(self) -> Sequence[str]: ...

    def log_joint(self, text: Item) -> Floats: ...

    def predict_proba_many(self, texts: list[Item]) -> Floats: ...


class Classifying(base.Classifier):
    """Predicts with whichever model is current. A label comes back as the object that it was learnt as."""

    on: Hashable | None
    _targets: dict[str, Any]

    @abc.abstractmethod
    def _model(self) -> Model | None:
        """None if there is nothing to predict from."""

    @abc.abstractmethod
    def _learn(self, documents: list[tuple[Item, tuple[str, ...]]]) -> None: ...

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Any, y: Any) -> None:
        """Count a document. ``y`` is a label, a list of labels, or a dict of flags."""
        document = checked(field(x, self.on))
        if labels := self._labels(y):
            self._learn([(document, labels)])

    def learn_many(self, X: Any, y: Any) -> None:
        pairs = Batch(X, self.on).labelled(y)
        self._learn([(document, labels) for document, target in pairs if (labels := self._labels(target))])

    def predict_one(self, x: Any, **_: Any) -> Any:
        if (model := self._model()) is None:
            return None
        return self._best(model.labels, model.log_joint(field(x, self.on)))

    def predict_proba_one(self, x: Any, **_: Any) -> dict[Any, float]:
        if (model := self._model()) is None:
            return {}
        shares = probabilities(model.log_joint(field(x, self.on)))
        return dict(zip(self._as_learnt(model.labels), shares.tolist(), strict=True))

    def predict_many(self, X: Any) -> Any:
        batch, model = Batch(X, self.on), self._model()
        if model is None:
            return batch.series([None] * len(batch.data))
        order = sorted(range(len(model.labels)), key=model.labels.__getitem__)
        targets = self._as_learnt(sorted(model.labels))
        best = model.predict_proba_many(batch.items())[:, order].argmax(axis=1)
        return batch.series([targets[number] for number in best.tolist()])

    def predict_proba_many(self, X: Any) -> Any:
        batch, model = Batch(X, self.on), self._model()
        if model is None:
            return batch.frame(np.empty((len(batch.data), 0)), [])
        return batch.frame(model.predict_proba_many(batch.items()), self._as_learnt(model.labels))

    def _best(self, labels: Sequence[str], joint: Floats) -> Any:
        label = min(labels[number] for number in np.flatnonzero(joint == joint.max()).tolist())
        return self._targets.get(label, label)

    def _as_learnt(self, labels: Sequence[str]) -> list[Any]:
        return list(map(self._targets.get, labels, labels))

    def _labels(self, target: Any) -> tuple[str, ...] | None:
        labels = labels_of(target)
        if labels and not all(map(self._targets.__contains__, labels)):
            several = isinstance(target, Mapping | list | tuple | set | frozenset | np.ndarray)
            for one in target if several else [target]:
                for label in parse_labels(one):
                    self._targets.setdefault(label, one)
        return labels
