import pickle
import random
import re
from collections import Counter

import pytest

from streamfs import Analyser, InvalidOption

PLAIN = Analyser()


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("caf\u00e9 cafe\u0301 CAFÉ", {"café": 3}),
        ("ＧＰＵ gpu", {"gpu": 2}),
        ("猫 吃 鱼", {"猫": 1, "吃": 1, "鱼": 1}),
        ("Straße STRASSE ﬁne", {"strasse": 2, "fine": 1}),
        ("北京大学的GPU编程，很好。", {"北京大学": 1, "的": 1, "gpu": 1, "编程": 1, "很": 1, "好": 1}),
        ("हिन्दी भाषा", {"हिन्दी": 1, "भाषा": 1}),
        ("ที่นี่ น้ำใจ", {"ที่นี่": 1, "น้ําใจ": 1}),
        ("العَرَبِيَّة", {"العَرَبِيَّة": 1}),
        ("co\u00adoperate Windows™ 😀\ufe0f a\u200bb", {"cooperate": 1, "windows": 1, "a": 1, "b": 1}),
        (
            "'Reagan's' o’clock snake_case\0x \ud800",
            {"reagan": 1, "o'clock": 1, "snake": 1, "case": 1, "x": 1},
        ),
        ("x" * 256 + " y", {"y": 1}),
        ("", {}),
    ],
)
def test_terms(text, terms):
    assert PLAIN.terms(text) == terms


@pytest.mark.parametrize("text", ["won't sell", "Won’t sell"])
@pytest.mark.parametrize("stop_words", ["en", ["won't"], ["WON’T"]])
def test_a_stop_word_with_an_apostrophe_goes_whole(text, stop_words):
    assert Analyser.create(stop_words).terms(text) == {"sell": 1}


def test_default_stop_words_cover_both_languages_and_keep_content_words():
    assert list(Analyser.create().terms("The free computer 我们的电脑 5")) == [
        "free",
        "computer",
        "电脑",
        "5",
    ]


def test_stop_words_come_from_a_file_as_people_save_it(tmp_path):
    (tmp_path / "stop.txt").write_bytes("\ufeffFoo\r\n# note\r\n\r\n bar \r\n".encode())
    assert Analyser.create(str(tmp_path / "stop.txt")).terms("foo bar note") == {"note": 1}


def test_stems_and_ngrams_stay_within_a_document_and_leave_tokens_alone():
    found = Analyser.create(stem="en", ngrams=2).bags(
        ["Prices of wheat", ["Prices", "of", ""], "rising prices"]
    )
    assert found.dicts() == [
        {"price": 1, "wheat": 1, "price wheat": 1},
        {"Prices": 1, "of": 1},
        {"rise": 1, "price": 1, "rise price": 1},
    ]


def test_a_batch_equals_each_text_alone_and_a_plain_rule():
    chance = random.Random(0)
    texts = ["".join(chance.choices("aAbs1'' ._", k=chance.randrange(200))) for _ in range(500)]
    words = [
        [run.strip("'").removesuffix("'s") for run in re.findall("[a-z0-9']+", t.lower())] for t in texts
    ]
    expected = [Counter(filter(None, some)) for some in words]
    assert PLAIN.bags(texts).dicts() == [PLAIN.terms(text) for text in texts] == expected


def test_many_distinct_words_and_large_frequencies_survive_packing():
    from streamfs.text.bags import from_packed

    bags = PLAIN.bags([" ".join(f"w{i}'s" for i in range(300_000)), "x " * 70_000])
    expected = [{f"w{i}": 1 for i in range(300_000)}, {"x": 70_000}]
    assert bags.dicts() == from_packed(bags.packed()).dicts() == expected


def test_a_pickle_carries_no_process_state():
    analyser = Analyser.create()
    analyser.terms("warm")
    assert "_stops" not in vars(pickle.loads(pickle.dumps(analyser)))


@pytest.mark.parametrize("options", [{"stem": "klingon"}, {"ngrams": 0}, {"stop_words": "no-such-file"}])
def test_wrong_options_are_refused(options):
    with pytest.raises(InvalidOption):
        Analyser.create(**options)
