"""The text of a web page."""

import re
from collections import defaultdict

import numpy as np
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding
from resiliparse.parse.html import HTMLParserException, HTMLTree

from streamfs.errors import InvalidDocument

DEPTH = 2048
"""Elements open at once. The parser's time and memory can grow with the square of this."""

ATTRIBUTES = 10_000
"""On one tag, for the same reason."""

# The library's main-content mode is not used: it also drops lists and links that are a page's real content.
_MENUS = (
    "nav", "navbar", "navigation", "main-nav", "site-nav", "top-nav", "topnav", "menu", "main-menu",
    "breadcrumb", "breadcrumbs", "sidebar", "footer", "site-footer",
)  # fmt: skip
_NAVIGATION = [
    "nav,aside,footer,"
    "[role]:is([role=navigation],[role=banner],[role=contentinfo],[role=menu],[role=menubar]),"
    f"[class]:is(ul[class*=nav i],.{',.'.join(_MENUS)}),[id]:is(ul[id*=nav i],#{',#'.join(_MENUS)})"
]
_MARKED = "nav,aside,footer,[role],[class],[id]"

_TAG = re.compile(
    r"<(?:(?i:script|style)\b(?:[^<]++|<(?!/(?i:script|style)))*+|(/?)([a-zA-Z][^\s/<>]*+)([^<>]*+)|!--.*?(?:-->|\Z))",
    re.DOTALL,
)
_LONG_TAG = re.compile(rf"<[a-zA-Z][^<>]{{{2 * ATTRIBUTES},}}")
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?""")
_FLAT = frozenset({
    "a", "area", "base", "body", "br", "col", "embed", "frame", "head", "hr", "html", "img", "input", "link",
    "meta", "nobr", "option", "param", "source", "track", "wbr",
})  # fmt: skip
_FORMATTING = frozenset({"b", "big", "code", "em", "font", "i", "s", "small", "strike", "strong", "tt", "u"})
_TABLE = frozenset({"table", "tr", "td", "th"})
# Each of these ends the one before it, unless one of the containers named has opened since.
_SIBLINGS = {
    **dict.fromkeys(("tr", "td", "th", "p"), ("table",)),
    **dict.fromkeys(("li", "dt", "dd"), ("table", "ul", "ol", "dl")),
}

# For the quick estimate, a name is its first eight bytes as a number.
_NAME_BYTES = np.array(
    [ord(chr(n).lower()) if n < 128 and chr(n).isalnum() else 0 for n in range(256)], np.uint8
)
_FLAT_KEYS, _FORMATTING_KEYS = (
    np.array(list(names), "S8").view(np.uint64) for names in (_FLAT | {""}, _FORMATTING)
)


def extract(page: str | bytes) -> str:
    """The title and the text of a page, without scripts, styles or navigation.

    Examples
    --------
    >>> extract("<title>Grain</title><nav>Home</nav><p>Wheat rose<script>track()</script>")
    'Grain\\nWheat rose'
    """
    if isinstance(page, bytes):
        return extract(decode(page))
    if len(page) > 2 * ATTRIBUTES or (len(page) > 3 * DEPTH and page.count("<") > DEPTH):
        _check(page)
    try:
        tree = HTMLTree.parse(page)
    except (HTMLParserException, UnicodeError) as error:
        raise InvalidDocument(f"the page cannot be parsed: {error}") from error
    marked = tree.body is not None and tree.body.query_selector(_MARKED) is not None
    text = (marked and _text(tree, _NAVIGATION)) or _text(tree)
    title = tree.title
    return f"{title}\n{text}" if title else text


def decode(content: bytes, charset: str | None = None) -> str:
    """Text from the web, in the charset that its server named, or else its own, or else the detected one."""
    # The HTML5 names leave out cp949, which is the detector's answer for Korean.
    charset = charset or detect_encoding(content, from_html_meta=True, html5_compatible=False)
    text: str = bytes_to_str(content, charset or "utf-8")
    return text


def _text(tree: HTMLTree, skip: list[str] | None = None) -> str:
    text: str = extract_plain_text(tree, preserve_formatting=False, alt_texts=False, skip_elements=skip)
    return text


def _check(page: str) -> None:
    """Refuse a page that is past a limit. Estimates that take a few array operations clear most pages."""
    data = page.encode(errors="replace") + bytes(10)
    octets = np.frombuffer(data, np.uint8)
    starts = np.flatnonzero(octets == ord("<"))
    if (
        len(starts)
        and max((starts[1:] - starts[:-1]).max(initial=0), len(data) - starts[-1]) > 2 * ATTRIBUTES
    ):
        _check_attributes(page)
    if len(starts) <= DEPTH:
        return
    if len(starts) > 500_000:  # which the arrays would take too much memory for
        _check_depth(page)
        return
    closing = octets[starts + 1] == ord("/")
    words = np.ndarray(len(data) - 7, np.uint64, data, strides=(1,))[starts + 1 + closing]
    letters = _NAME_BYTES.take(words.view(np.uint8)).reshape(-1, 8)
    for place in range(1, 8):
        letters[:, place] *= letters[:, place - 1] != 0
    keys = letters.view(np.uint64).ravel()
    order = keys.argsort(kind="stable")
    keys, steps = keys[order], np.where(closing[order], -1, 1)
    # For each name, the longest lead of start tags over end tags. Each name's walk starts below the last.
    first = np.concatenate(([True], keys[1:] != keys[:-1]))
    level = np.cumsum(steps - first * 2 * len(keys))
    lead = np.maximum.reduceat(level - np.minimum.accumulate(level - (steps > 0)), np.flatnonzero(first))
    names = keys[first]
    if lead[~np.isin(names, _FLAT_KEYS)].sum() > DEPTH or (
        lead[np.isin(names, _FORMATTING_KEYS)].sum() * len(keys) > _copy_limit(page)
    ):
        _check_depth(page)


def _copy_limit(page: str) -> int:
    return 500_000 + len(page) // 8


def _check_attributes(page: str) -> None:
    for tag in _LONG_TAG.findall(page):
        if _ATTRIBUTE.subn("", tag, count=ATTRIBUTES + 2)[1] > ATTRIBUTES + 1:  # one match is the tag's name
            raise InvalidDocument(f"a tag of the page has more than the limit of {ATTRIBUTES:,} attributes")


def _check_depth(page: str) -> None:
    """Follow the parser's stack of open elements, roughly, before paying for the parse."""
    stack: list[tuple[str, str]] = []
    places: defaultdict[str, list[int]] = defaultdict(lambda: [-1])
    # The parser opens a copy of each unclosed <b> or <font> in every later block, up to the end of the cell.
    carried: defaultdict[str, dict[str, None]] = defaultdict(dict)
    carrying, copies, most_copies = 0, 0, _copy_limit(page)
    for tag in _TAG.finditer(page):
        closing, name, attributes = tag.groups()
        if not name or (name := name.lower()) in _FLAT:
            continue
        if attributes.endswith("/") and max(places["svg"][-1], places["math"][-1]) >= 0:
            continue
        place = places[name][-1]
        if closing and place < 0 and carried.get(name):
            carried[name].popitem()
            carrying -= 1
        if place >= 0 and (
            closing or (name in _SIBLINGS and all(places[outer][-1] < place for outer in _SIBLINGS[name]))
        ):
            while len(stack) > place:
                inner, style = stack.pop()
                places[inner].pop()
                if inner != name and inner in _FORMATTING and name not in _TABLE:
                    carrying += style not in carried[inner]
                    carried[inner][style] = None
            copies += carrying
        if not closing:
            places[name].append(len(stack))
            stack.append((name, attributes))
        if len(stack) + carrying > DEPTH:
            raise InvalidDocument(f"the page nests elements deeper than the limit of {DEPTH:,}")
        if copies > most_copies:
            raise InvalidDocument(
                "the page nests too many unclosed formatting elements, such as <b> or <font>"
            )
