"""A collection of labelled documents, and everything that can be done with it."""

import logging
import os
import threading
import time as timer
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from streamfs import clock, document
from streamfs.clock import Duration, Moment
from streamfs.counts.listing import CountRow, rows
from streamfs.errors import InvalidDocument, InvalidOption
from streamfs.message import Fields, Message
from streamfs.report import Report
from streamfs.select.explain import explain
from streamfs.select.metrics import Score
from streamfs.select.query import BEYOND_COUNTS, Query
from streamfs.select.rank import rank
from streamfs.sources import redis_stream
from streamfs.store import catalog, status
from streamfs.store.dead_letters import DeadLetters
from streamfs.store.handle import Handle
from streamfs.store.server import Server, Url
from streamfs.trending import trending
from streamfs.vocabulary import Vocabulary

if TYPE_CHECKING:
    from streamfs.feed import Progress
    from streamfs.learn.evaluate import Evaluation
    from streamfs.serving.classifier import NaiveBayes
    from streamfs.serving.follower import Follower
    from streamfs.serving.stored import Vocabularies
    from streamfs.sources.files import FileOptions
    from streamfs.sources.source import Source
    from streamfs.store.audit import Audit

log = logging.getLogger("streamfs")
File = str | os.PathLike[str] | BinaryIO
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Collection(Handle):
    """A named set of labelled documents, counted in Redis. It is safe to share between threads.

    Writing creates the collection if it does not exist. Every read includes all writes that returned
    before it, from any process.

    Parameters
    ----------
    url
        ``redis://``, ``rediss://``, ``unix://``, a folder for the embedded server, or a ``Server`` to
        share. By default ``STREAMFS_URL``, or else ``.streamfs``.
    settings
        ``shards``, ``bucket``, ``retention``, ``hierarchy``, ``stop_words``, ``stem`` and ``ngrams``, for
        a collection that is created. If it exists, those that are given must match it.
    """

    def add(
        self,
        text: str | None = None,
        labels: Any = None,
        *,
        id: str | int | None = None,
        time: Moment | None = None,
        **fields: Any,
    ) -> Report:
        """Count one document, or replace the one with its id. It is committed on return.

        ``html`` or ``tokens`` may stand for ``text``, ``label`` for ``labels``, and ``url`` for ``id``.
        A bad document raises InvalidDocument.
        """
        if fields and (unknown := fields.keys() - document.FIELDS):
            raise InvalidDocument(
                f"a document has no field {min(unknown)!r}: it has {', '.join(document.FIELDS)}"
            )
        from streamfs.store.batch import prepare

        fields.update(text=text, labels=labels, id=id, time=time)
        messages = [Message(fields, os.urandom(12).hex(), clock.now())]
        report = self._again_if_dropped(
            lambda writer: writer.commit(prepare(writer.store.settings, messages))
        )
        if report.errors:
            raise InvalidDocument(report.errors[0][1])
        return report

    def delete(self, id: str | int, time: Moment | None = None) -> Report:
        """Remove a document. Copies of it that are older than ``time``, by default now, stay out."""
        return self.add(id=id, time=time, delete=True)

    def add_many(
        self,
        documents: Iterable[Fields | Message],
        progress: "Progress | None" = None,
        *,
        confirm: bool = False,
    ) -> Report:
        """Count documents, given as dicts of fields. Bad ones are in the report, and the rest are counted.

        With ``confirm``, it returns only once they are on disk or on a replica, where the server can
        promise that. The embedded server always has them on disk.
        """
        from streamfs import feed

        self.fresh_store(create=True)
        return _told(
            feed.count(self._open_writer(), feed.as_messages(documents), progress, confirm), progress
        )

    def ingest(self, paths: Paths, options: "FileOptions | None" = None, **choices: Any) -> Report:
        """Count the documents in files. ``choices`` are fields of ``FileOptions``, such as ``label``."""
        from streamfs.sources.files import FileOptions, FileReader

        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        names = [path if isinstance(path, str) else Path(path) for path in listed]
        return self.add_many(FileReader(names, options or FileOptions(**choices)))

    def publish(self, documents: Iterable[Fields | Message], progress: "Progress | None" = None) -> Report:
        """Put documents on the collection's stream, for ``consume``. ``added`` is how many were sent."""
        from streamfs import feed

        store = self.fresh_store(create=True)
        timer.sleep(0.001)  # A stream's clock ticks in milliseconds, and these must follow any earlier add.
        return _told(feed.publish(store, feed.as_messages(documents), progress), progress)

    def consume(
        self,
        source: "str | Source | None" = None,
        *,
        until_idle: bool = False,
        stop: threading.Event | None = None,
        progress: "Progress | None" = None,
        **fields: Any,
    ) -> Report:
        """Count messages from a queue, by default the collection's own stream, until ``stop`` is set.

        ``source`` is the URL of a Kafka topic, RabbitMQ queue or Redis stream. ``fields`` say where its
        messages keep each part, such as ``text="body"`` and ``label="meta.topic"``.
        """
        from streamfs.worker import consume

        return consume(self, source, fields, until_idle, stop, progress)

    def rank(
        self,
        metric: str | Score | None = None,
        k: Any = None,
        *,
        window: Duration | None = None,
        half_life: Duration | None = None,
        until: Moment | None = None,
        **options: Any,
    ) -> Vocabulary:
        """The best terms. ``options`` are those of ``Query``, such as ``label`` and ``min_df``.

        ``metric="ts"``, ``combine="coverage"``, ``k="auto"`` and ``half_life="auto"`` also read a sample of
        the documents. Their options, and ``clusters``, are those of ``streamfs.learn.methods.rank``.
        """
        if (
            metric == "ts"
            or "auto" in (k, half_life)
            or options.get("combine") == "coverage"
            or not BEYOND_COUNTS.isdisjoint(options)
        ):
            from streamfs.learn import methods

            return methods.rank(self, metric, k, window=window, half_life=half_life, until=until, **options)
        query = Query(metric, k, **options)
        with self.view(window, half_life, until) as view:
            analyser = view.store.settings.analyser
            return Vocabulary.of(rank(view.counts, query.spelled(view.spell)), query, analyser, view.period)

    def explain(
        self, term: str, *, model: str = "binary", under: str | None = None, **span: Any
    ) -> dict[str, Any]:
        """A term's 2x2 tables and scores. ``span`` is ``window``, ``half_life`` and ``until``."""
        Query(model=model)
        with self.view(**span) as view:
            period = view.period and view.period.to_dict()
            return {**explain(view.counts, view.spell(term), model, under), "period": period}

    def history(
        self, term: str, window: Duration | None = None, until: Moment | None = None
    ) -> list[dict[str, Any]]:
        """For each bucket of a window, by default 60 buckets: its documents, and those that have the term."""
        width = self.settings.bucket
        with self.view(window or 60 * width / clock.SECOND, None, until) as view:
            return [
                {
                    "time": clock.format_time(bucket * width),
                    "documents": size,
                    "df": dfs.pop("", 0),
                    "labels": dfs,
                }
                for bucket, size, dfs in view.timeline.history(view.spell(term))
            ]

    def trending(
        self,
        metric: str | Score | None = None,
        k: Any = None,
        *,
        window: Duration | None = None,
        half_life: Duration | None = None,
        until: Moment | None = None,
        versus: Moment | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Compare a window, by default one bucket, with the one before it, or the one up to ``versus``."""
        return trending(self, Query(metric, k, **options), window, half_life, until, versus)

    def vocabularies(self) -> "Vocabularies":
        """The vocabularies that are stored under a name."""
        from streamfs.serving.stored import Vocabularies

        return Vocabularies(self.fresh_store())

    def follow(self, metric: str | Score | None = None, k: Any = None, **options: Any) -> "Follower":
        """A live vocabulary in which a term keeps its column."""
        from streamfs.serving.follower import Follower

        return Follower(self, metric, k, **options)

    def classifier(self, metric: str | Score | None = None, k: Any = None, **options: Any) -> "NaiveBayes":
        """Naive Bayes from the counters as they are now, over the terms that this ranking selects."""
        from streamfs.serving.classifier import classifier

        return classifier(self, metric, k, **options)

    def evaluate(self, **options: Any) -> "Evaluation":
        """Accuracy against vocabulary size for each method, on a sample of the documents.

        ``options`` are ``window``, ``until`` and those of ``streamfs.learn.plan.Plan``, such as ``methods``.
        """
        from streamfs.learn.evaluate import evaluate_collection

        return evaluate_collection(self, **options)

    def counts(self, **span: Any) -> Iterator[CountRow]:
        """Every counter, by term and then label. An empty term or label stands for any."""
        with self.view(**span) as view:
            return rows(view.counts)

    def stats(self, **span: Any) -> dict[str, Any]:
        """The collection's size and labels, and the state of its queue, workers and server."""
        with self.view(**span) as view:
            store, counts = view.store, view.counts
            sizes = {"documents": counts.documents, "terms": counts.terms, "labels": counts.label_sizes()}
            period = view.period and view.period.to_dict()
        return {
            "collection": self.name,
            **sizes,
            "period": period,
            **self.status(),
            "settings": store.settings.describe(),
        }

    def status(self) -> dict[str, Any]:
        """The part of ``stats`` that needs no counts, and so is cheap for a collection of any size."""
        store = self.fresh_store()
        return {
            "writes": status.writes(store),
            "queue": redis_stream.backlog(self.server, store.keys.stream),
            "workers": status.workers(store),
            **DeadLetters(store).totals(),
            "memory": status.memory(store),
        }

    def check(self, repair: bool = False, progress: Callable[[int], object] | None = None) -> "Audit":
        """Compare the counters with a recount of the ledger, and perhaps repair them, beside any workers."""
        from streamfs.store.audit import check

        return check(self.fresh_store(), repair, progress)

    def compact(self) -> None:
        """Apply the retention and fold the whole log now. Writers do both by themselves as they go."""
        from streamfs.store.compaction import compact

        store = self.fresh_store()
        writer = self._open_writer()
        writer.expire()
        writer.finish()
        for shard in store.shards:
            compact(store, shard)

    def export(self, file: File, progress: Callable[[int], object] | None = None) -> int:
        """Write the whole collection to a path or a binary file, beside any workers."""
        from streamfs.store import backup

        if isinstance(file, str | os.PathLike):
            return backup.export_to_path(self.fresh_store(), file, progress)
        return backup.export(self.fresh_store(), file, progress)

    def restore(
        self,
        file: File,
        *,
        shards: int | None = None,
        bucket: Duration | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Report:
        """Create the collection from an export, perhaps with other shards or another bucket width."""
        from streamfs.store import backup

        changes = {
            "shards": shards,
            "bucket": None if bucket is None else clock.parse_duration(bucket, "bucket"),
        }
        given = {name: value for name, value in changes.items() if value is not None}
        with Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file) as opened:
            return backup.restore(self.server, self.name, opened, given, progress)

    def dead_letters(self) -> DeadLetters:
        """The messages that consumers could not count: iterate over them, or ``replay`` or ``clear`` them."""
        return DeadLetters(self.fresh_store())


def _told(report: Report, progress: object) -> Report:
    if report.errors and not progress:
        log.warning("%d refused, first %s: %s", report.refused, *report.errors[0])
    return report


def collections(url: Url = None) -> list[str]:
    """The names of a server's collections."""
    server = Server(url)
    try:
        return catalog.names(server)
    finally:
        server.close()


def stop(url: Url = None) -> bool:
    """Stop the embedded server of a folder. False means that it was not running. Its data stays."""
    server = Server(url)
    if server.embedded is None:
        raise InvalidOption(f"{server.name} is not an embedded server, so it is not streamfs's to stop")
    return server.embedded.stop()
