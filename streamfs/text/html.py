"""The text of a web page."""

import re
from collections import defaultdict

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding
from resiliparse.parse.html import HTMLParserException, HTMLTree

from streamfs.errors import InvalidDocument

DEPTH = 2048
"""Elements open at once. The parser's time and memory can grow with the square of this."""

ATTRIBUTES = 10_000
"""On one tag, for the same reason."""

_SHORT = 200
_MENUS = ("nav", "navbar", "navigation", "menu", "breadcrumb", "breadcrumbs", "sidebar", "footer")
_NAVIGATION = [",".join(["nav,aside,footer,[role=navigation]", *(f".{name},#{name}" for name in _MENUS)])]

_TAG = re.compile(
    r"<(?:(?i:script|style)\b(?:[^<]++|<(?!/(?i:script|style)))*+|(/?)([a-zA-Z][^\s/<>]*+)([^<>]*+)|!--.*?(?:-->|\Z))",
    re.DOTALL,
)
_LONG_TAG = re.compile(rf"<[a-zA-Z][^<>]{{{2 * ATTRIBUTES},}}")
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?""")
_FLAT = frozenset({
    "a", "area", "base", "body", "br", "col", "embed", "form", "frame", "head", "hr", "html", "img", "input",
    "link", "meta", "nobr", "optgroup", "option", "param", "path", "source", "track", "use", "wbr",
})  # fmt: skip
_FORMATTING = frozenset({"b", "big", "code", "em", "font", "i", "s", "small", "strike", "strong", "tt", "u"})
_TABLE = frozenset({"table", "tr", "td", "th"})
# Each of these ends the one before it, unless one of the containers named has opened since.
_SIBLINGS = {
    **dict.fromkeys(("tr", "td", "th", "p"), ("table",)),
    **dict.fromkeys(("li", "dt", "dd"), ("table", "ul", "ol", "dl")),
}


def extract(page: str | bytes) -> str:
    """The title and the main text of a page, without scripts, styles or navigation.

    Examples
    --------
    >>> extract("<title>Grain</title><nav>Home</nav><p>Wheat rose<script>track()</script>")
    'Grain\\nWheat rose'
    """
    if isinstance(page, bytes):
        return extract(decode(page))
    if len(page) > 3 * DEPTH and page.count("<") > DEPTH:
        _check_depth(page)
    if len(page) > 2 * ATTRIBUTES:
        _check_attributes(page)
    try:
        tree = HTMLTree.parse(page)
    except (HTMLParserException, UnicodeError) as error:
        raise InvalidDocument(f"the page cannot be parsed: {error}") from error
    text = _text(tree, main_content=True)
    if len(text) < _SHORT:  # Main-content mode takes any list of links for navigation, even the whole page.
        text = _text(tree, skip=_NAVIGATION) or _text(tree)
    title = tree.title
    return f"{title}\n{text}" if title else text


def decode(content: bytes, charset: str | None = None) -> str:
    """Text from the web, in the charset that its server named, or else its own, or else the detected one."""
    # The HTML5 names leave out cp949, which is the detector's answer for Korean.
    charset = charset or detect_encoding(content, from_html_meta=True, html5_compatible=False)
    text: str = bytes_to_str(content, charset or "utf-8")
    return text


def _text(tree: HTMLTree, main_content: bool = False, skip: list[str] | None = None) -> str:
    text: str = extract_plain_text(
        tree, preserve_formatting=False, main_content=main_content, alt_texts=False, skip_elements=skip
    )
    return text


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
    carrying = copies = 0
    for tag in _TAG.finditer(page):
        closing, name, attributes = tag.groups()
        if not name or (name := name.lower()) in _FLAT:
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
        if copies > 500_000 + len(page) // 8:
            raise InvalidDocument(
                "the page nests too many unclosed formatting elements, such as <b> or <font>"
            )
