import pytest

HOSTILE = [
    "\x1b[2J\x1b[31m",
    "\x1b]0;title\x07",
    "\x9b1A\r\nline",
    "\u202eesrever",
    "[red]x[/]",
    "[/oops]",
    ":smile:",
    "<script>a()</script>",
    '"><img src=x>',
    'a"} 1\nforged{b="',
]


@pytest.fixture
def hostile_names():
    return HOSTILE


@pytest.fixture
def hostile(collection):
    """Hostile terms and labels that are new on the second of two days, and a hostile dead letter."""
    collection.add_many({"tokens": [one], "label": one, "time": "2020-01-01"} for one in ["old", "past"] * 3)
    collection.add_many({"tokens": [one], "label": one, "time": "2020-01-02"} for one in HOSTILE * 3)
    collection.server.client.xadd(collection.store().keys.stream, {"doc": "".join(HOSTILE)})
    assert collection.consume(until_idle=True).refused == 1
    return collection


@pytest.fixture
def news(collection):
    """Three days, with a new story on each, in English and Chinese."""
    stories = {"2020-01-01": "drought 干旱", "2020-01-02": "locusts 蝗虫", "2020-01-03": "tariff 关税"}
    for day, story in stories.items():
        collection.add_many([{"text": f"wheat 小麦 {story}", "label": "农业", "time": day}] * 6)
        collection.add_many([{"text": "match coach 马拉松", "label": "sport", "time": day}] * 4)
    return collection
