"""A generated news stream whose stories change, and a temporary server and consumer to run it through."""

import math
import random
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from streamfs import clock
from streamfs.collection import Collection
from streamfs.sources import redis_stream
from streamfs.store.batch import warm_up
from streamfs.store.embedded import Embedded

DAYS = 6
LIVE = {"bucket": "10s", "retention": "10m"}
"""The settings of a collection for ``flow``."""
_RATE, _TICK, _PAST_BUCKETS = 120, 0.1, 18
_BAD = (
    b'{"id": "wire-17", "title": "Harvest report", "labels": ["farming"]}',
    b'{"text": "Final goes to penalties", "labels": ["sport"], "time": "last Tuesday"}',
)
_EVERYDAY = "said today 记者 report week people 今天 officials expected new 表示 plan 消息"
_SHARES = (2, 3, 5, 4)
# For each label: the words of its beat, then those of the stories that it covers in turn.
_BEATS = {
    "farming": (
        "harvest wheat acres growers 农民 小麦",
        ("drought irrigation reservoir 干旱", "locusts swarm spraying 蝗虫", "tariff exports quota 关税"),
    ),
    "space": (
        "orbit rocket launch satellite 火箭 卫星",
        ("eclipse corona shadow 日食", "lander crater lunar 月球", "comet telescope tail 彗星"),
    ),
    "sport": (
        "match coach league season 比赛 教练",
        ("marathon runners pace 马拉松", "transfer striker fee 转会", "final penalty trophy 决赛"),
    ),
    "technology": (
        "software chips network devices 软件 芯片",
        ("outage servers restored 故障", "battery charging recall 电池", "robots warehouse sensors 机器人"),
    ),
}


def documents(day: int, count: int = 400) -> list[dict[str, Any]]:
    """The items of one day. A story runs for two days. The last of ``DAYS`` is today."""
    chance = random.Random(day)
    time = clock.now() / clock.SECOND - 86_400 * (DAYS - 1 - day)
    return _items(chance, count, time, [day // 2] * len(_BEATS))


def flow(collection: Collection, stop: threading.Event) -> None:
    """Publish items as they happen, in waves, until ``stop`` is set. In each bucket, one story gives way."""
    chance, width = random.Random(0), collection.settings.bucket / clock.SECOND

    def at(time: float, count: int) -> list[dict[str, Any]]:
        turns = [(int(time // width) + beat) // len(_BEATS) for beat in range(len(_BEATS))]
        return _items(chance, count, time, turns)

    start = clock.now() / clock.SECOND
    past = (start - age * width / 4 for age in range(_PAST_BUCKETS * 4, 0, -1))
    collection.add_many(item for time in past for item in at(time, round(_RATE * width / 4)))
    redis_stream.append(collection.server, collection.store().keys.stream, [(bad, None) for bad in _BAD])
    while not stop.wait(_TICK):
        now = clock.now() / clock.SECOND
        collection.publish(at(now, round(_RATE * _TICK * (1 + 0.6 * math.sin((now - start) / 4)))))


def _items(chance: random.Random, count: int, time: float, turns: Sequence[int]) -> list[dict[str, Any]]:
    """``turns`` says, for each label, how many stories it has finished."""
    anything = " ".join([_EVERYDAY, *(beat for beat, _ in _BEATS.values())]).split()
    current = [
        (label, beat.split(), stories[turn % len(stories)].split())
        for (label, (beat, stories)), turn in zip(_BEATS.items(), turns, strict=True)
    ]
    items = []
    for label, beat, story in chance.choices(current, _SHARES, k=count):
        words = _some(chance, beat, 2) + _some(chance, story, 2) + _some(chance, anything, 8)
        chance.shuffle(words)
        items.append({"text": " ".join(words), "labels": [label], "time": time})
    return items


def _some(chance: random.Random, words: Sequence[str], count: int) -> list[str]:
    """Earlier words are likelier, by Zipf's law."""
    return chance.choices(words, [1 / (place + 3) for place in range(len(words))], k=count)


@contextmanager
def running(**settings: Any) -> Iterator[Collection]:
    """A collection on a server of its own, with a consumer at work. All of it is gone afterwards."""
    warm_up()
    stop = threading.Event()
    with tempfile.TemporaryDirectory(prefix="streamfs-") as folder:
        server = Embedded(folder)
        try:
            server.start(announce=False)
            with (
                Collection("demo", folder, **settings).create() as collection,
                ThreadPoolExecutor(1) as thread,
            ):
                consumer = thread.submit(collection.consume, stop=stop)
                try:
                    yield collection
                finally:
                    stop.set()
                    consumer.result()
        finally:
            server.stop()
