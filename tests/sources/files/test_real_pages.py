import pytest

from streamfs.text.html import extract
from tests import corpora


@pytest.mark.parametrize(
    ("charset", "title"),
    [("big5", "中時"), ("gb18030", "百度"), ("euc_jp", "【楽天"), ("euc_kr", "네이트"), ("shift_jis", "dti")],
)
def test_pages_in_legacy_charsets(charset, title):
    assert extract(corpora.path(f"charset/{charset}.html").read_bytes()).startswith(title)


def test_no_sloppy_real_page_is_refused(read):
    pages = read(corpora.path("webkb.jsonl.gz")).documents
    assert sum(bool(extract(page.html).strip()) for page in pages) > 0.99 * len(pages) > 0


def test_real_captures_have_no_bad_records(read):
    for path in corpora.path("warc").iterdir():
        result = read(path, label="x")
        assert not result.bad
        assert result.documents
        assert all(page.text or extract(page.html) for page in result.documents)
