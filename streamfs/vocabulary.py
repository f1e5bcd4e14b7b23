"""The result of a ranking: terms that turn texts into features, here or from a file with no Redis."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import orjson

from streamfs.counts.timeline import Period
from streamfs.errors import InvalidFile, InvalidOption
from streamfs.select.query import Query
from streamfs.select.rank import Selection
from streamfs.text.analyser import Analyser, Content

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from streamfs.features import Features

FORMAT = 1
FILE_BYTES = 256 << 20
_KIND = "streamfs_vocabulary"
_REASONS: dict[type, str] = {KeyError: "it has no field {}", json.JSONDecodeError: "it is not JSON: {}"}

log = logging.getLogger("streamfs")


class ScoredTerm(NamedTuple):
    term: str
    score: float
    df: int
    label: str | None


@dataclass(frozen=True, repr=False)
class Vocabulary:
    """Selected terms, best first. Iterating gives each with its score, DF and label."""

    terms: tuple[str, ...]
    scores: tuple[float, ...]
    dfs: tuple[int, ...]
    labels: tuple[str | None, ...]
    documents: int
    analyser: Analyser
    metric: str
    combine: str | None = None
    period: Period | None = None
    note: str | None = None
    groups: tuple[tuple[str, ...], ...] | None = None
    """If set, column i is named ``terms[i]`` and sums the terms in ``groups[i]``."""
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Facts about how it was chosen, such as the ``k`` that ``"auto"`` found."""

    @classmethod
    def of(
        cls, selection: Selection, query: Query, analyser: Analyser, period: Period | None
    ) -> "Vocabulary":
        terms, scores, dfs, labels, documents, note = selection
        metric, combine = query.method
        columns = tuple(terms), tuple(scores), tuple(dfs), tuple(labels)
        return cls(*columns, documents, analyser, metric.name, combine, period, note)

    def __len__(self) -> int:
        return len(self.terms)

    def __iter__(self) -> Iterator[ScoredTerm]:
        return map(ScoredTerm, self.terms, self.scores, self.dfs, self.labels)

    def __getitem__(self, index: int) -> ScoredTerm:
        return ScoredTerm(self.terms[index], self.scores[index], self.dfs[index], self.labels[index])

    def __contains__(self, term: object) -> bool:
        return term in self.terms

    def __repr__(self) -> str:
        first = ", ".join(map(repr, self.terms[:5])) + (", ..." if len(self) > 5 else "")
        return f"<Vocabulary of {len(self)} terms by {self.metric} from {self.documents} documents: {first}>"

    def __getstate__(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @cached_property
    def version(self) -> str:
        """A hash of the columns, in order, and the analyser. Equal versions give equal counts."""
        identity = orjson.dumps([self.terms, self.groups, self.analyser.to_dict()])
        return hashlib.sha256(identity).hexdigest()[:16]

    @cached_property
    def features(self) -> "Features":
        from streamfs.features import Features

        return Features(self.analyser, self.terms, self.groups, self.dfs, self.documents)

    @overload
    def transform(self, texts: str, weighting: str = "counts") -> dict[str, float]: ...
    @overload
    def transform(self, texts: Iterable[Content], weighting: str = "counts") -> "csr_matrix": ...
    def transform(self, texts: str | Iterable[Content], weighting: str = "counts") -> Any:
        """One text as a dict by term, or many texts or token lists as a sparse matrix, a column a term.

        ``weighting`` is ``counts``, ``binary``, or ``tfidf`` as scikit-learn's ``TfidfTransformer`` has it.
        """
        if isinstance(texts, str):
            return self.features.one(texts, weighting)
        return self.features.many(texts, weighting)

    def take(self, places: Sequence[int]) -> "Vocabulary":
        """The vocabulary of the terms at these places."""
        names = ("terms", "scores", "dfs", "labels", *(() if self.groups is None else ("groups",)))
        taken: dict[str, Any] = {name: tuple(map(getattr(self, name).__getitem__, places)) for name in names}
        return replace(self, **taken)

    def to_dict(self, stop_words: bool = False) -> dict[str, Any]:
        """The JSON form. The analyser's stop words are a number, unless they are asked for."""
        analyser = self.analyser.to_dict()
        terms = [term._asdict() for term in self]
        for term, group in zip(terms, self.groups or (), strict=False):
            term["group"] = list(group)
        return {
            "version": self.version,
            "documents": self.documents,
            "metric": self.metric,
            "combine": self.combine,
            "period": self.period and self.period.to_dict(),
            "note": self.note,
            "details": dict(self.details),
            "analyser": analyser if stop_words else {**analyser, "stop_words": len(self.analyser.stop_words)},
            "terms": terms,
        }

    def dumps(self) -> str:
        """JSON that holds everything ``transform`` needs."""
        whole = {_KIND: FORMAT, **self.to_dict(stop_words=True)}
        return orjson.dumps(whole, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS).decode()

    @classmethod
    def loads(cls, data: str | bytes, source: str = "the text") -> "Vocabulary":
        """Read what ``dumps`` wrote, or raise InvalidFile."""
        try:
            saved = json.loads(data)
            if not isinstance(saved, dict) or _KIND not in saved:
                raise ValueError("write one with Vocabulary.save or streamfs vocabularies export")
            if not isinstance(saved[_KIND], int):
                raise ValueError(f"{_KIND} is {saved[_KIND]!r}, which is not the number of a format")
            if saved[_KIND] > FORMAT:
                raise InvalidFile(f"{source} is in vocabulary format {saved[_KIND]}: upgrade streamfs")
            orjson.dumps(saved)  # JSON can spell what cannot be written, such as half of a surrogate pair.
            vocabulary = _from_dict(saved)
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            reason = _REASONS.get(type(error), "{}").format(error)
            raise InvalidFile(f"{source} is not a saved vocabulary: {reason:.200}") from error
        if saved.get("version", vocabulary.version) != vocabulary.version:
            log.warning("the terms or settings in %s were changed after it was saved", source)
        return vocabulary

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file. A reader sees the old file or the new one, never a part."""
        data = self.dumps().encode() + b"\n"
        if len(data) > FILE_BYTES:
            raise InvalidOption(f"the vocabulary is over the limit of {FILE_BYTES >> 20} MiB: lower k")
        if Path(path).exists() and not Path(path).is_file():  # A pipe or a device cannot be replaced.
            Path(path).write_bytes(data)
            return
        target = Path(path).resolve()
        draft = target.with_name(f".streamfs-{os.urandom(6).hex()}")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Vocabulary":
        with Path(path).open("rb") as file:
            data = file.read(FILE_BYTES + 1)
        if len(data) > FILE_BYTES:
            raise InvalidFile(f"{path} is over the limit of {FILE_BYTES >> 20} MiB for a vocabulary")
        return cls.loads(data, os.fspath(path))


def _from_dict(saved: dict[str, Any]) -> Vocabulary:
    rows, period = saved["terms"], saved["period"]
    terms = _strings("terms", [row["term"] for row in rows])
    is_grouped = any("group" in row for row in rows)
    groups = tuple(_strings("a group", row["group"]) for row in rows) if is_grouped else None
    members = terms if groups is None else [term for group in groups for term in group]
    if len(set(terms)) < len(terms) or len(set(members)) < len(members):
        raise ValueError("a term is listed twice")
    _strings("stop_words", saved["analyser"]["stop_words"])
    dfs, documents = tuple(int(row["df"]) for row in rows), int(saved["documents"])
    if not all(0 <= count < 2**63 for count in (*dfs, documents)):
        raise ValueError("a count is out of range")
    return Vocabulary(
        terms,
        tuple(float("nan" if row["score"] is None else row["score"]) for row in rows),
        dfs,
        tuple(None if row["label"] is None else str(row["label"]) for row in rows),
        documents,
        Analyser.from_dict(saved["analyser"]),
        str(saved["metric"]),
        saved["combine"] and str(saved["combine"]),
        Period(*(datetime.fromisoformat(period[edge]) for edge in Period._fields)) if period else None,
        saved["note"] and str(saved["note"]),
        groups,
        dict(saved["details"]),
    )


def _strings(name: str, values: object) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError(f"{name} must be a list of strings")
    return tuple(values)
