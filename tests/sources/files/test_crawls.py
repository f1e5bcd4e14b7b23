import gzip
import zlib

import pytest
import zstandard

from streamfs import clock, limits
from streamfs.errors import InvalidFile


def record(kind, url, block, media="application/http; msgtype=response"):
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2024-03-15T14:00:00Z\r\n"
    return (
        f"{head}Content-Type: {media}\r\nContent-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"
    )


def response(url, body=b"<p>wheat", status=200, media="text/html", extra=""):
    return record(
        "response", url, f"HTTP/1.1 {status} X\r\nContent-Type: {media}\r\n{extra}\r\n".encode() + body
    )


def test_only_successful_text_responses_count(read, write):
    packed = gzip.compress("<p>小麦".encode("gbk"))
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    coding = "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n"
    records = [
        record("request", "http://a.test/", b"GET / HTTP/1.1\r\n\r\n", "application/http; msgtype=request"),
        response("<http://a.test/>", chunked, media="text/html; charset=GBK", extra=coding),
        response("http://a.test/gone", status=404),
        response("http://a.test/a.css", media="text/css"),
        record("conversion", "http://a.test/wet", "café".encode(), "text/plain"),
    ]
    result = read(write("a.warc.gz", b"".join(map(gzip.compress, records))), label="x")
    assert [(one.id, one.html or one.text) for one in result.documents] == [
        ("http://a.test/", "<p>小麦"),
        ("http://a.test/wet", "café"),
    ]
    assert result.documents[0].time == clock.parse_time("2024-03-15T14:00")
    assert result.skipped == {
        "request records": 1,
        "responses with status 404": 1,
        "responses that are not HTML or plain text": 1,
    }


@pytest.mark.parametrize(
    ("coding", "encode"),
    [
        ("identity", bytes),
        ("deflate", zlib.compress),
        ("ZSTD", zstandard.compress),
        ("br", lambda data: b"\x8b\x03\x80%b\x03" % data),  # eight bytes, stored as they are
        ("gzip, zstd", lambda data: zstandard.compress(gzip.compress(data))),
    ],
)
def test_every_content_encoding_is_decoded(read, write, coding, encode):
    data = response("http://a.test/", encode(b"<p>wheat"), extra=f"Content-Encoding: {coding}\r\n")
    assert [one.html for one in read(write("a.warc", data), label="x").documents] == ["<p>wheat"]


def test_bad_records_are_reported_and_the_rest_is_read(read, write, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 10_000)
    zipped = "Content-Encoding: gzip\r\n"
    records = [
        response("http://a.test/1", b"x" * 20_000),
        response("http://a.test/2", gzip.compress(b"x" * 2_000_000), extra=zipped),
        response("http://a.test/3", gzip.compress(b"<p>wheat")[:10] + b"\xff" * 30, extra=zipped),
        response("http://a.test/4"),
        response("http://a.test/5")[:-8],
    ]
    result = read(write("a.warc", b"".join(records)), label="x")
    assert result.ids == ["http://a.test/4"]
    assert list(result.bad) == [f"a.warc:{number}" for number in (1, 2, 3, 5)]


@pytest.mark.parametrize(
    "damage",
    [lambda data: gzip.compress(data)[:-20], lambda data: data + b"junk\r\n", lambda data: data + data[:30]],
)
def test_a_damaged_warc_is_an_error(read, write, damage):
    try:
        bad = read(write("a.warc", damage(response("http://a.test/") * 3)), label="x").bad
    except InvalidFile as error:
        bad = {"file": str(error)}
    assert any(cause in reason for reason in bad.values() for cause in ("cut short", "not a valid WARC"))


@pytest.mark.parametrize("stale", ["Transfer-Encoding: chunked", "Content-Encoding: gzip"])
def test_a_body_that_the_crawler_already_decoded(read, write, stale):
    path = write("a.warc", response("http://a.test/", extra=f"{stale}\r\n"))
    assert [one.html for one in read(path, label="x").documents] == ["<p>wheat"]


@pytest.mark.parametrize(
    "table",
    [
        "a.test,site\nhttps://a.test/sport,sport\nhttps://a.test/sport,news\n",
        "\ufeffLabel;URL prefix\r\nsite;http://A.test/\r\nsport;a.test/sport\r\nnews;a.test/sport\r\n",
        "```csv\nSites,,\nurl,status,label\na.test/*,ok,site\na.test/sport,,sport\na.test/sport,ok,news\n```\n",
        ",prefix,Label 1,Label 2\n,a.test,site,\n,a.test/sport,sport,news\n",
        "a.test site\na.test/sport sport\na.test/sport news\n",
        "a.test\tsite\na.test/sport\tsport\tnews\n",
    ],
)
def test_the_longest_url_prefix_gives_the_labels(read, write, table):
    urls = ["http://a.test", "http://a.test/sport/1", "http://a.test.other.test/"]
    path, labels = write("a.warc", b"".join(map(response, urls))), write("labels.txt", table)
    assert [one.labels for one in read(path, url_labels=labels).documents] == [
        ("site",),
        ("news", "sport"),
        (),
    ]
    assert read(path, url_labels=labels, label="other").documents[2].labels == ("other",)


def test_a_prefix_matches_however_its_letters_are_spelled(read, write):
    path = write("a.warc", response("http://xn--caf-dma.test/th%C3%A9/1"))
    assert read(path, url_labels={"Café.test/the\u0301/": "x"}).documents[0].labels == ("x",)


def test_a_prefix_table_with_rival_columns_is_refused(read, write):
    with pytest.raises(InvalidFile, match="several columns could hold the labels"):
        read(write("a.warc", b""), url_labels=write("a.csv", "url,genre,owner\na.test,x,y\n"))


def test_a_crawl_with_no_labels_is_an_error(read, write):
    path = write("a.warc", response("http://a.test/"))
    with pytest.raises(InvalidFile, match="give --url-labels or --label"):
        read(path)
    with pytest.raises(InvalidFile, match="no URL starts with"):
        read(path, url_labels={"b.test": "x"})


def test_a_folder_for_each_label(read, write, tmp_path):
    files = {
        "README": "about",
        "grain/.DS_Store": "x",
        "grain/1": "\ufeffwheat",
        "grain/2.txt.gz": gzip.compress(b"wheat"),
        "grain/logo.png": b"\x89PNG\0\0",
        "grain/old.txt": b"caf\xe9",
        "sci/space/page.html": "<p>orbit",
    }
    for name, content in files.items():
        write(f"corpus/{name}", content)
    (tmp_path / "corpus/sci/loop").symlink_to("..")
    result = read(tmp_path / "corpus")
    assert result.pairs == [("wheat", "grain"), ("wheat", "grain"), (None, "sci")]
    assert result.documents[2].html == b"<p>orbit"
    assert "--encoding" in result.bad["old.txt"]
    assert list(result.skipped.values()) == [1, 1, 1, 1]
    assert read(tmp_path / "corpus", nested_labels=True).documents[2].labels == ("sci/space",)
    write("corpus/grain/1", "edited")
    assert read(tmp_path / "corpus").ids == result.ids
    assert len(set(result.ids)) == 3


def test_a_flat_folder_needs_a_label(read, write, tmp_path):
    write("flat/1.txt", "wheat")
    assert read(tmp_path / "flat", label="x").pairs == [("wheat", "x")]
    with pytest.raises(InvalidFile, match="give --label"):
        read(tmp_path / "flat")
