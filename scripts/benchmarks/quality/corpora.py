"""The corpora, and how each is split."""

import gzip
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamfs
from streamfs.learn.evaluation import Evaluation
from streamfs.learn.plot import Chart

Documents = list[dict[str, Any]]
TITLES = {
    "20news": "20 Newsgroups",
    "reuters21578": "Reuters",
    "enron_spam": "Enron",
    "zh_sogou": "Sogou",
    "webkb": "WebKB",
    "spamassassin": "SpamAssassin",
    "zh_thucnews_titles": "THUCNews",
}


@dataclass(frozen=True)
class Corpora:
    folder: Path
    only: list[str] | None
    images: Path | None

    def among(self, names: Iterable[str] = TITLES) -> Iterator[tuple[str, str]]:
        """The name and title of each of these that was asked for."""
        return ((name, TITLES[name]) for name in names if name in (self.only or TITLES))

    def stream(self, name: str, single: bool = True) -> Documents:
        """The labelled documents in order. With ``single``, those that have just one label."""
        with gzip.open(self.folder / f"{name}.jsonl.gz") as lines:
            documents = [one for one in map(json.loads, lines) if one["labels"]]
        return [one for one in documents if len(one["labels"]) == 1 or not single]

    def split(self, name: str, single: bool = True) -> tuple[Documents, Documents]:
        """The standard split, in the labels that both sides have; or else alternate documents."""
        documents = self.stream(name, single)
        if "split" not in documents[0]:
            return documents[::2], documents[1::2]
        sides = [[one for one in documents if one["split"] == side] for side in ("train", "test")]
        shared = set.intersection(*({label for one in side for label in one["labels"]} for side in sides))
        train, test = (
            [{**one, "labels": own} for one in side if (own := sorted(shared.intersection(one["labels"])))]
            for side in sides
        )
        return train, test

    def draw(self, name: str, chart: Chart, title: str) -> None:
        if self.images:
            self.images.mkdir(parents=True, exist_ok=True)
            chart._replace(title=title).save(self.images / f"{name}.svg")


def evaluate(sides: Sequence[Documents], **options: Any) -> Evaluation:
    """What ``streamfs evaluate`` gives for a file, or for a training file and a test file."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jsonl") for number in range(len(sides))]
        for path, documents in zip(paths, sides, strict=True):
            path.write_text("".join(json.dumps(one) + "\n" for one in documents))
        return streamfs.evaluate(*paths, **options)


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"
