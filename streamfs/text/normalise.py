"""Unicode text to bytes in which every character beyond ASCII belongs to a word."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

_IDEOGRAPHS = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_CHINESE = re.compile(f"[{_IDEOGRAPHS}][{_IDEOGRAPHS} ]*")
_TO_FOLD = re.compile(f"[^\x00-\x7f{_IDEOGRAPHS}][^\x00-\x7f{_IDEOGRAPHS}]*")
_CHINESE_PUNCTUATION = "，。、“”：；（）《》？！\u3000"


def normalise(text: str, segment: bool = True) -> bytes:
    """Fold compatibility forms and case, turn punctuation into spaces, and put spaces round Chinese words.

    ASCII passes through: the scanner folds and splits it as it reads.
    """
    if text.isascii():
        return text.encode()
    # Composing first joins an accent to the ASCII letter before it.
    composed = unicodedata.normalize("NFC", text)
    if "，" in composed:  # Folding would do the same, with a call for every few characters.
        for mark in _CHINESE_PUNCTUATION:
            composed = composed.replace(mark, " ")
    folded = _TO_FOLD.sub(_fold_match, composed)
    return (_CHINESE.sub(_segment, folded) if segment else folded).encode()


def _fold_match(run: re.Match[str]) -> str:
    text = run[0]
    return _fold_short(text) if len(text) < 32 else _fold(text)


def _fold(run: str) -> str:
    # Symbols go first, or "Windows™" would become "windowstm". Folding can make new ones, as in "½".
    clean = _cleaner()
    return clean(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", clean(run)).casefold()))


_fold_short = lru_cache(maxsize=1 << 16)(_fold)


@cache
def _cleaner() -> Callable[[str], str]:
    import regex

    invisible = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}\u0640--\u200b]+")
    apostrophe = regex.compile("[\u2018\u2019\u02bc\uff07]")
    other = regex.compile(r"[^\p{L}\p{M}\p{N}']\p{M}*")
    return lambda run: other.sub(" ", apostrophe.sub("'", invisible.sub("", run)))


def _segment(run: re.Match[str]) -> str:
    return f" {' '.join(_segmenter()(run[0]))} "


@cache
def _segmenter() -> Callable[[str], list[str]]:
    import rjieba

    cut: Callable[[str], list[str]] = rjieba.cut
    return cut
