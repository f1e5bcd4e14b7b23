"""How well a classifier does with each method's terms, at each size."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np

from streamfs.clock import Duration, Moment
from streamfs.counts.counts import Counts
from streamfs.errors import InvalidFile, InvalidOption
from streamfs.learn import half_life, stream
from streamfs.learn.classifiers import Classes, Columns, scores
from streamfs.learn.evaluation import Evaluation, Row
from streamfs.learn.measures import Marks, Measures
from streamfs.learn.method import Method
from streamfs.learn.plan import CLUSTERS, Plan, resolve
from streamfs.learn.size import choose_size
from streamfs.select.clusters import MOST_CLUSTERS, cluster
from streamfs.select.documents import Documents
from streamfs.select.evidence import Evidence
from streamfs.settings import Settings
from streamfs.store import ledger, sample
from streamfs.store.batch import prepare
from streamfs.store.handle import Handle

if TYPE_CHECKING:
    from streamfs.message import Message
    from streamfs.sources.files import FileOptions

__all__ = ["Evaluation", "evaluate", "evaluate_collection"]

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_FEWEST = 10
_TRAINING_SCORED = 3000
_BATCH = 500


def evaluate_collection(
    collection: Handle, window: Duration | None = None, until: Moment | None = None, **options: Any
) -> Evaluation:
    """Evaluate on a sample of a collection's documents. ``options`` are those of ``Plan``."""
    plan = Plan(**options)
    return _evaluate(sample.sample(collection, plan.sample, plan.seed, window, None, until)[0], plan)


def evaluate(
    paths: Paths,
    test: Paths | None = None,
    file_options: "FileOptions | None" = None,
    settings: Settings | None = None,
    **options: Any,
) -> Evaluation:
    """Compare methods and sizes on files, which are read as ``ingest`` reads them, with no server.

    Parameters
    ----------
    paths, test
        The documents, and perhaps others to hold out in place of a share of those.
    file_options, settings
        How files are read, and how texts become terms, such as ``Settings.create(stem="en")``.
    options
        Those of ``streamfs.learn.plan.Plan``, such as ``methods``, ``k`` and ``classifier``.
    """
    from streamfs.sources.files import FileOptions, FileReader

    plan, settings = Plan(**options), settings or Settings()
    if test and (plan.protocol != "split" or {"test_share", "hold_out"} & options.keys()):
        raise InvalidOption("test files are the held-out documents: give no protocol, test_share or hold_out")
    refused: list[str] = []
    parts = []
    for given in filter(None, (paths, test)):
        names = [given] if isinstance(given, str | os.PathLike) else given
        reader = FileReader([os.fspath(name) for name in names], file_options or FileOptions())
        drawn = sample.sample_entries(
            _entries(reader, settings, refused), settings.hierarchy, plan.sample, plan.seed
        )
        if not drawn:
            raise InvalidFile(
                f"{names[0]}: no labelled document could be read" + "".join(f"; {one}" for one in refused[:1])
            )
        parts.append(drawn)
    documents = sample.assemble([pair for part in parts for pair in part], Counts(settings.hierarchy))
    return replace(_evaluate(documents, plan, len(parts[0]) if test else None), refused=tuple(refused))


def _evaluate(documents: Documents, plan: Plan, training: int | None = None) -> Evaluation:
    """If ``training`` is given, that many documents come first and the rest are held out."""
    held = np.arange(len(documents)) >= (training or 0)
    documents = replace(documents, times=np.cumsum(documents.scale)).recounted()
    documents = replace(documents, scale=documents.weights, weights=documents.scale)
    classes = Classes(documents, plan.method(plan.methods[0]).query)
    inside = classes.truth(documents).sum(1) > 0
    documents, held = documents.take(inside), held[inside]
    if len(documents) < _FEWEST or len(classes) < 2:
        raise InvalidOption(
            f"an evaluation needs at least {_FEWEST} documents and two labels, "
            f"and there are {len(documents)} and {len(classes)}"
        )
    if not (documents.counts.by_term[0] >= max(plan.min_df, 1)).any():
        raise InvalidOption(f"no term is in {plan.min_df} or more documents: lower min_df (--min-df)")
    name = plan.classifier if isinstance(plan.classifier, str) else type(plan.classifier).__name__
    if plan.protocol == "stream":
        start = max(len(documents) // 10, 1)
        return Evaluation(
            tuple(_stream(documents, classes, plan, start)), name, "stream", start, len(documents) - start
        )
    if training is None and plan.hold_out == "newest":
        held = np.arange(len(documents)) >= len(documents) * (1 - plan.test_share)
    elif training is None:
        by_label = np.lexsort(
            [np.random.default_rng(plan.seed).random(len(documents)), classes.first(documents)]
        )
        held = np.argsort(by_label) * plan.test_share % 1 >= 1 - plan.test_share - 1e-9
    if held.all() or not held.any():
        raise InvalidOption("the split leaves no documents on one side: change test_share, or the test files")
    train, test = documents.take(~held), documents.take(held)
    if not (rows := tuple(_split(train, test, classes, plan))):
        raise InvalidOption(f"there can be at most {MOST_CLUSTERS:,} clusters: lower k")
    return Evaluation(rows, name, "split", len(train), len(test))


def _split(documents: Documents, test: Documents, classes: Classes, plan: Plan) -> Iterator[Row]:
    for life in plan.half_life:
        train = documents.decayed(life, documents.times[-1]).recounted()
        seen = documents.take(np.random.default_rng(plan.seed).permutation(len(train))[:_TRAINING_SCORED])

        def measure(columns: Columns, on: Documents, train: Documents = train) -> Measures:
            predicted = scores(plan.classifier, classes, train, columns, on.terms)
            return Marks(len(classes)).add(predicted, classes.truth(on), on.scale).measures()

        everything = Columns(np.flatnonzero(train.counts.by_term[0] >= max(plan.min_df, 1)))
        known: dict[bytes, tuple[Measures, Measures]] = {}  # At full size, every method has the same terms.
        for name in plan.methods:
            for size, k, columns in _candidates(train, name, plan, len(everything.terms)):
                key = np.sort(columns.terms).tobytes() + (
                    b"" if columns.groups is None else columns.groups.tobytes()
                )
                if key not in known:
                    known[key] = measure(columns, test), measure(columns, seen)
                yield Row(name, size, k, life, *known[key][0], known[key][1].accuracy)


def _candidates(train: Documents, name: str, plan: Plan, terms: int) -> Iterator[tuple[str, int, Columns]]:
    """Each size as it was given, the number of features, and the features."""
    method = plan.method(name)
    sizes = [
        choose_size(train, method, plan.classifier).k if size == "auto" else resolve(size, terms)
        for size in plan.k
    ]
    ranked = method.sized("all" if name == CLUSTERS else max(sizes)).columns(train).terms
    done = set()
    for size, k in zip(plan.k, sizes, strict=True):
        k = min(k, len(ranked))
        if isinstance(size, int) and (k in done or (k == len(ranked) and "all" in plan.k)):
            continue
        done.add(k)
        if name != CLUSTERS or k == len(ranked):
            yield str(size), k, Columns(ranked[:k])
        elif 0 < k <= MOST_CLUSTERS:
            yield (
                str(size),
                k,
                Columns(ranked, cluster(Evidence(train.counts, plan.model, plan.under), ranked, k)),
            )


def _stream(documents: Documents, classes: Classes, plan: Plan, start: int) -> Iterator[Row]:
    parts = stream.steps(start, len(documents), plan.step or min(stream.STEP, start))
    terms = int((documents.counts.by_term[0] >= max(plan.min_df, 1)).sum())
    for name, size in product(plan.methods, plan.k):
        k = resolve(size, terms)
        replays = _Replays(documents, classes, plan.method(name).sized(k), plan, parts)
        for life in plan.half_life:
            total = Marks(len(classes))
            for marks in replays.of(life):
                total.merge(marks)
            yield Row(name, str(size), min(k, terms), life, *total.measures(), None)


class _Replays:
    def __init__(
        self, documents: Documents, classes: Classes, method: Method, plan: Plan, parts: list[slice]
    ) -> None:
        self._documents, self._method, self._start = documents, method, parts[0].start
        self._arguments = documents, classes, method, plan.classifier, parts
        self._done: dict[float | None, list[Marks]] = {}

    def of(self, life: Any) -> list[Marks]:
        if life == "frozen":
            first = self._documents.take(slice(self._start)).recounted()
            return stream.replay(*self._arguments, frozen=self._method.columns(first))
        if life == "auto":  # Each part goes to the half-life that did best on the parts before it.
            runs = [
                self.of(one) for one in half_life.candidates(half_life.SHORTEST, self._documents.times[-1])
            ]
            errors = np.array([[marks.errors for marks in run] for run in runs])
            return [runs[half_life.best(errors[:, :part])][part] for part in range(errors.shape[1])]
        if life not in self._done:
            self._done[life] = stream.replay(*self._arguments, life)
        return self._done[life]


def _entries(messages: Iterable["Message"], settings: Settings, refused: list[str]) -> dict[bytes, bytes]:
    """What the ledger would hold: the newest version of each id."""
    entries: dict[bytes, bytes] = {}
    messages = iter(messages)
    while part := list(islice(messages, _BATCH)):
        batch = prepare(settings, part)
        refused += [f"{message.origin}: {reason}" for message, reason in batch.refused]
        for identity, entry in zip(batch.ids, batch.entries, strict=True):
            entries[identity] = (
                max(entry, entries[identity], key=ledger.order) if identity in entries else entry
            )
    return entries
