"""The text of a web page."""

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding
from resiliparse.parse.html import HTMLParserException, HTMLTree

from streamfs.errors import InvalidDocument
from streamfs.text import html_limits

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


def extract(page: str | bytes) -> str:
    """The title and the text of a page, without scripts, styles or navigation.

    Examples
    --------
    >>> extract("<title>Grain</title><nav>Home</nav><p>Wheat rose<script>track()</script>")
    'Grain\\nWheat rose'
    """
    if isinstance(page, bytes):
        return extract(decode(page))
    try:
        html_limits.check(page)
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
