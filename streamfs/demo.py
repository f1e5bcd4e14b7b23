"""A generated news stream whose stories change, and a temporary server and consumer to run it through."""

import random
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from streamfs import clock
from streamfs.collection import Collection
from streamfs.store.batch import warm_up
from streamfs.store.embedded import Embedded

DAYS = 6
_EVERYDAY = "said today report week people officials expected new plan 记者 今天 表示 消息"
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


def documents(day: int, count: int = 400, days_ago: int | None = None) -> list[dict[str, Any]]:
    """The items of one day. A story runs for two days. By default, the last of ``DAYS`` is today."""
    chance = random.Random(day)
    time = clock.now() / clock.SECOND - 86_400 * (DAYS - 1 - day if days_ago is None else days_ago)
    anything = " ".join(beat for beat, _ in _BEATS.values()).split() + _EVERYDAY.split() * 4
    items = []
    for _ in range(count):
        label = chance.choice(list(_BEATS))
        beat, stories = _BEATS[label]
        story = stories[day // 2 % len(stories)]
        words = (
            chance.sample(beat.split(), 2) + chance.sample(story.split(), 2) + chance.choices(anything, k=8)
        )
        chance.shuffle(words)
        items.append({"text": " ".join(words), "labels": [label], "time": time})
    return items


@contextmanager
def running() -> Iterator[Collection]:
    """A collection on a server of its own, with a consumer at work. All of it is gone afterwards."""
    warm_up()
    stop = threading.Event()
    with tempfile.TemporaryDirectory(prefix="streamfs-") as folder:
        server = Embedded(folder)
        try:
            server.start(announce=False)
            with Collection("demo", folder).create() as collection, ThreadPoolExecutor(1) as thread:
                consumer = thread.submit(collection.consume, stop=stop)
                try:
                    yield collection
                finally:
                    stop.set()
                    consumer.result()
        finally:
            server.stop()
