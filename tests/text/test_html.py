import pytest

from streamfs.errors import InvalidDocument
from streamfs.text.html import extract
from streamfs.text.html_limits import DEPTH

FRAME = """<title>Harvest</title><style>p {{color: red}}</style><script>track()</script>
<nav><a href=/>Home</a></nav><div class="menu"><a href=/a>About</a></div>
{}<!-- draft --><footer>Imprint</footer>"""


@pytest.mark.parametrize("repeats", [1, 100])
def test_the_title_and_text_are_kept_and_the_rest_is_not(repeats):
    words = extract(FRAME.format("<p>Wheat &amp; corn</p>" * repeats)).split()
    assert words == ["Harvest", *["Wheat", "&", "corn"] * repeats]


@pytest.mark.parametrize("wrapper", ["div", "nav"])
def test_a_page_of_links_keeps_its_text(wrapper):
    links = "".join(f"<li><a href=/{number}>crop{number}</a>" for number in range(50))
    assert extract(f"<{wrapper}><ul>{links}</ul></{wrapper}>").split() == [f"crop{n}" for n in range(50)]


def test_lists_and_links_beside_other_text_are_content():
    papers = "".join(f"<li><a href=/{number}>paper{number}</a>" for number in range(20))
    words = extract(f"<p>{'My research. ' * 30}<div><ul>{papers}</ul></div>").split()
    assert words[60:] == [f"paper{number}" for number in range(20)]


def test_cells_and_lines_are_separate_words():
    assert extract("<table><tr><td>a<td>b</table>c<br>d<p>wh<b>eat</b>").split() == [
        "a",
        "b",
        "c",
        "d",
        "wheat",
    ]
    assert extract("") == extract(b"") == ""


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("小麦价格上涨", "gb18030", True),
        ("小麥價格上漲", "big5", True),
        ("小麦の価格が上がった", "shift_jis", True),
        ("오늘 밀 가격이 크게 올랐다고 합니다. 내일은 내릴 것입니다.", "euc-kr", False),
        ("Café prices", "utf-16", False),
        ("Café prices", "utf-8-sig", False),
    ],
)
def test_bytes_are_read_in_their_charset(text, encoding, declared):
    meta = f"<meta charset={encoding}>" if declared else ""
    assert extract(f"{meta}<p>{text}".encode(encoding)) == text


@pytest.mark.parametrize(
    "unit",
    ["<div>", "<ul><li>", "<table><td>", "<span></x>", "<a><div>", "<p><b id={}>x</p>", "<font size={}><p>x"],
)
def test_deep_nesting_is_refused(unit):
    with pytest.raises(InvalidDocument, match="nests"):
        extract("".join(unit.format(number) for number in range(50_000)))


@pytest.mark.parametrize(
    "unit",
    [
        "<p><div>",
        "<td><div>",
        "<span><div></span>",
        "<b><h1></b>",
        "<div a='</div>'>",
        "<x><!</x>",
        "<template>",
    ],
)
def test_tags_that_only_seem_to_close_others_do_not_hide_nesting(unit):
    with pytest.raises(InvalidDocument, match="deeper than the limit"):
        extract(unit * 50_000)


def test_a_large_attribute_is_refused_only_if_it_would_be_copied():
    link = f"<p><a href='{'x' * 1_000_000}'>"
    assert extract(f"{link}</a>" + "<p>w " * 1000).count("w") == 1000
    with pytest.raises(InvalidDocument, match="unclosed formatting"):
        extract(link + "<p>w " * 1000)


def test_a_long_script_is_not_taken_for_markup():
    assert extract(f"<script>{'if (a<b && c>d) f();' * 50_000}</script><p>wheat") == "wheat"


def test_a_tag_with_endless_attributes_is_refused():
    with pytest.raises(InvalidDocument, match="attributes"):
        extract("<p " + " ".join(f"a{number}" for number in range(100_000)) + ">")
    assert extract(f'<svg><path d="{"1 2 " * 50_000}"/></svg><p>wheat') == "wheat"


def test_the_depth_limit_holds_for_balanced_tags_in_either_order():
    assert extract("<div>" * 2000 + "wheat" + "</div>" * 2000) == "wheat"
    for page in ("<DIV>" * 3000 + "</div>" * 3000, "</div>" * 3000 + "<div>" * 3000):
        with pytest.raises(InvalidDocument, match="limit of 2,048"):
            extract(page)


@pytest.mark.parametrize(
    "unit",
    [
        "<p>w ",
        "<li><font size=2><a name={}>w ",
        "<tr><td><font color={}><b>w <td>",
        "<dt><b>w<dd> ",
        "<svg><circle r={} /><rect/></svg>w ",
        "<script>a<b; '<div>'</script><!-- <div> -->w ",
    ],
)
def test_long_sloppy_pages_are_not_deep(unit):
    page = "<table>" * ("<td" in unit) + "".join(unit.format(number) for number in range(2 * DEPTH))
    assert extract(page).count("w") == 2 * DEPTH
