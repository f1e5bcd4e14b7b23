"""Refusing a page that would take the parser time or memory out of all proportion, before it is parsed."""

import re
import secrets
from html import escape

import numpy as np
from resiliparse.parse.html import DOMNode, HTMLTree

from streamfs.arrays import Array
from streamfs.errors import InvalidDocument

DEPTH = 2048
"""Elements open at once. The parser's time can grow with the square of this."""

ATTRIBUTES = 10_000
"""On one tag, for the same reason."""

COPIED_BYTES = 256 << 20
"""The parser opens a copy of each unclosed <b> or <font>, with its attributes, in every later block."""

_ELEMENT_BYTES = 200
_ESTIMATED_TAGS = 32_000  # With no more than these, a page that misleads the estimate still parses quickly.
_PIECE_TAGS = 1024

_LONG_TAG = re.compile(rf"<[a-zA-Z][^<>]{{{2 * ATTRIBUTES},}}")
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?""")
_FORMATTING = (
    "a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u",
)  # fmt: skip
# The first look ahead only saves time: it passes over most tags before each name is tried.
_FORMATTING_TAG = re.compile(
    rf"<(?=[abcefinsuABCEFINSU]|[tT][tT])(?i:{'|'.join(_FORMATTING)})(?=[\s/>])".encode()
    + rb"""[^>=]*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?)?+[^>=]*+)*+"""
)
_TEMPLATE = re.compile(rb"(?i)<(/?)template")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

# For the estimate, a name is its first eight bytes as a number.
_NAME_BYTES = np.array(
    [ord(chr(n).lower()) if n < 128 and chr(n).isalnum() else 0 for n in range(256)], np.uint8
)
_FLAT = (
    "", "a", "area", "base", "body", "br", "col", "embed", "frame", "head", "hr", "html", "img", "input",
    "link", "meta", "nobr", "option", "param", "source", "track", "wbr",
)  # fmt: skip
_FLAT_KEYS = np.array(_FLAT, "S8").view(np.uint64)

_END = secrets.token_hex(8)
_RAW = ("style", "textarea", "title", "xmp", "iframe", "noembed", "noframes")
# What a piece may end inside: the text that closes it, and the text that opens it again.
_INSIDE = [
    ("", ""), ("-->", "<!--"), ("--></script>", "<script>"), ('"', '<wbr a="'), ("'", "<wbr a='"),
    *((f"</{name}>", f"<{name}>") for name in _RAW), ("]]>", "<![CDATA["),
]  # fmt: skip


def check(page: str) -> None:
    """Raise InvalidDocument if the page is past a limit. Quick estimates clear most pages."""
    if len(page) <= 2 * ATTRIBUTES and (len(page) <= 3 * DEPTH or page.count("<") <= DEPTH):
        return
    data = page.encode(errors="replace") + bytes(10)
    starts = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("<"))
    if (
        len(starts)
        and max((starts[1:] - starts[:-1]).max(initial=0), len(data) - starts[-1]) > 2 * ATTRIBUTES
    ):
        _check_attributes(page)
    if len(starts) <= DEPTH and len(starts) * len(data) <= COPIED_BYTES:
        return
    # At most one link is carried into a block, and three of any other tag.
    tags = set(_FORMATTING_TAG.findall(data))
    largest = _ELEMENT_BYTES + max(map(len, tags), default=0)
    carried = largest + 3 * sum(_ELEMENT_BYTES + len(tag) for tag in tags if tag[1] not in b"aA")
    if (
        len(starts) > _ESTIMATED_TAGS
        or len(starts) * carried > COPIED_BYTES
        or (len(starts) > DEPTH and _estimate_depth(data, starts) > DEPTH)
    ):
        step = min(_PIECE_TAGS, max(16, COPIED_BYTES // min(carried, DEPTH * largest)))
        _parse_in_pieces(data, starts[step::step].tolist(), COPIED_BYTES // largest)


def _check_attributes(page: str) -> None:
    for tag in _LONG_TAG.findall(page):
        if _ATTRIBUTE.subn("", tag, count=ATTRIBUTES + 2)[1] > ATTRIBUTES + 1:  # one match is the tag's name
            raise InvalidDocument(f"a tag of the page has more than the limit of {ATTRIBUTES:,} attributes")


def _estimate_depth(data: bytes, starts: Array) -> int:
    """The sum, over the names of elements, of the longest lead of start tags over end tags."""
    closing = np.frombuffer(data, np.uint8)[starts + 1] == ord("/")
    words = np.ndarray(len(data) - 7, np.uint64, data, strides=(1,))[starts + 1 + closing]
    letters = _NAME_BYTES.take(words.view(np.uint8)).reshape(-1, 8)
    for place in range(1, 8):
        letters[:, place] *= letters[:, place - 1] != 0
    keys = letters.view(np.uint64).ravel()
    order = keys.argsort(kind="stable")
    keys, steps = keys[order], np.where(closing[order], -1, 1)
    # Each name's walk starts below the last.
    first = np.concatenate(([True], keys[1:] != keys[:-1]))
    level = np.cumsum(steps - first * 2 * len(keys))
    lead = np.maximum.reduceat(level - np.minimum.accumulate(level - (steps > 0)), np.flatnonzero(first))
    return int(lead[~np.isin(keys[first], _FLAT_KEYS)].sum())


def _parse_in_pieces(data: bytes, cuts: list[int], copies: int) -> None:
    """Ask the parser itself: give it short pieces, each below the elements that the last one left open."""
    opened = ""
    for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
        # A template's content cannot be searched, and an object encloses its content in the same way.
        piece = opened + _TEMPLATE.sub(rb"<\1object", data[start:end]).decode()
        for closer, opener in _INSIDE:
            # The text brings back the unclosed formatting elements, and a script may stand anywhere.
            tree = HTMLTree.parse(f"{piece}{closer}>x<script id={_END}>")
            if (last := tree.document.get_element_by_id(_END)) is not None:
                tags = _open_tags(last)
                opened = "".join(tags) + opener
                break
        else:
            return  # The rest is plain text or frames, which cost no more than their length.
        if len(tags) > DEPTH:
            raise InvalidDocument(f"the page nests elements deeper than the limit of {DEPTH:,}")
        made = len(tree.document.query_selector_all(",".join(_FORMATTING)))
        copies -= max(made - len(_FORMATTING_TAG.findall(piece.encode())), 0)
        if copies < 0:
            raise InvalidDocument(
                "the page nests too many unclosed formatting elements, such as <b> or <font>"
            )


def _open_tags(last: DOMNode) -> list[str]:
    """The start tags that lead to a page's last element, outermost first."""
    tags, inner, node = [], last, last.parent
    while node.parent is not None:
        name = "div" if node.tag in _HEADINGS and inner.tag in _HEADINGS else node.tag  # or it would end
        # The parser tells formatting elements apart by their attributes.
        keys = node.attrs if name in _FORMATTING else ()
        tags.append("<" + name + "".join(f' {key}="{escape(node[key] or "")}"' for key in keys) + ">")
        if node.next is not None and node.next.tag == "table":  # which it was moved out of
            tags.append("<table>")
        inner, node = node, node.parent
    return tags[::-1]
