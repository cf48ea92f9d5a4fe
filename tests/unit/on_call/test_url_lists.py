"""Lists of URLs and sitemaps, as people save them and as sites serve them."""

import gzip

import pytest
from _shellac.cluster.operations.url_sources import gather_urls
from _shellac.contracts.errors import InputError
from _shellac.diagnostics.url_lists import parse_urls
from hypothesis import given
from hypothesis import strategies as st

URLS = ["https://www.example.com/", "https://www.example.com/café?a=1,2&next=https://x.example/#top"]
LIST = "\n".join(URLS) + "\n"
SITEMAP = f"""<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
  <url><loc><![CDATA[{URLS[0]}]]></loc><image:image><image:loc>https://cdn.example/a.png</image:loc></image:image></url>
  <url>
    <loc>
      {URLS[1].replace("&", "&amp;")}
    </loc>
    <lastmod>2024-01-01</lastmod>
  </url>
</urlset>
"""


@pytest.mark.parametrize("text", [LIST, SITEMAP], ids=["list", "sitemap"])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n" + text.replace("\n", "  \r\n")).encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_every_way_of_saving_gives_the_same_urls(text, save):
    assert parse_urls(save(text), "file").urls == URLS


def test_comments_a_heading_and_a_spreadsheets_quotes_are_no_urls():
    assert parse_urls(f'# pages\nURL\n{URLS[0]}  # home\n\n"{URLS[1]}"\n'.encode(), "file").urls == URLS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"/a\nwww.example.com/b\n", "file:2: 'www.example.com/b' is neither a URL"),
        (b"/a\n/b\t200\n", "file:2: holds more than one URL or column"),
        (b"url,remarks\n/a,b\n", "file:1: holds more than one URL or column"),
        (b"https://a.example/,https://b.example/", "file:1: holds more than one URL"),
        (b"\n<urlset>\n<url><loc>/a?b&c</loc></url></urlset>", "file:3: is not valid XML: not well-formed"),
        (b"<html><body>Not found</body></html>", "file:1: is not a sitemap"),
        (b'<!DOCTYPE urlset [<!ENTITY a "b">]><urlset/>', "has the document type"),
        (b"<urlset>" + b"<a>" * 100, "nested deeper"),
        (gzip.compress(LIST.encode())[:-9], "damaged gzip"),
        (gzip.compress(bytes(17 << 20), 1), "larger than the limit"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_is_ambiguous_gets_the_line_and_the_cause(content, words):
    with pytest.raises(InputError) as refused:
        parse_urls(content, "file")
    assert words in str(refused.value)


def test_an_index_cannot_name_a_local_file(tmp_path):
    (tmp_path / "list").write_text(LIST)
    (tmp_path / "index").write_text(f"<sitemapindex><sitemap><loc>{tmp_path}/list</loc></sitemap></sitemapindex>")
    assert gather_urls(URLS[1:], [str(tmp_path / "list")]) == URLS[::-1]
    with pytest.raises(InputError, match="must name whole URLs"):
        gather_urls([], [str(tmp_path / "index")])


@given(st.sampled_from([LIST, SITEMAP]), st.integers(0, len(SITEMAP)), st.binary(max_size=8), st.booleans())
def test_damaged_input_gives_urls_or_a_refusal(text, position, noise, cut):
    content = text.encode()
    try:
        found = parse_urls(content[:position] + noise + (b"" if cut else content[position:]), "file")
    except InputError as error:
        assert str(error).startswith("file")
    else:
        assert all(url.lower().startswith(("/", "http")) for url in found.urls)
