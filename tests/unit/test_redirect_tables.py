"""`shellac convert` for a spreadsheet of redirects."""

import subprocess

import pytest
import yaml
from _shellac.contracts.errors import InputError
from _shellac.convert.redirects import read_redirects

CLEAN = "from,to,status\n/b.php,/b,\n/über uns,/équipe,302\n/b.php?l=de&id=7,https://x.test/7?a#b,301\n"
RULES = [
    {
        "match": {"path": "/b.php", "query": [{"name": "id", "value": "7"}, {"name": "l", "value": "de"}]},
        "redirect": {"scheme": "https", "host": "x.test", "path": "/7?a#b", "keepQuery": False},
    },
    {"match": {"path": "/b.php"}, "redirect": {"path": "/b"}},
    {"match": {"path": "/über%20uns"}, "redirect": {"path": "/équipe", "status": 302}},
]
SAVED = {
    "clean": CLEAN.encode(),
    "by Excel": ("sep=;\n" + CLEAN.replace(",", ";")).replace("\n", "\r\n").encode("utf-8-sig"),
    "as Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "with a title and empty rows": ("Redirects, from May\n\n" + CLEAN.replace("\n", "\n,,\n")).encode(),
    "with spaces and capitals": CLEAN.replace(",", " , ")
    .replace("from", "FROM")
    .replace("https://x", "HTTPS://X")
    .encode(),
    "with escapes": CLEAN.replace("ü", "%c3%bc").replace("é", "%C3%A9").replace(" ", "%20").encode(),
    "with other columns": "".join(f',"a, b",{line}\n' for line in CLEAN.splitlines()).encode(),
    "with decimals": CLEAN.replace("302", "302.0").encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=list(SAVED))
def test_a_file_as_people_save_it(content, tmp_path):
    (path := tmp_path / "Redirects.CSV").write_bytes(content)
    assert yaml.safe_load(subprocess.check_output(["shellac", "convert", path])) == {"rules": RULES}


def test_whole_urls_match_their_host_and_a_repeated_row_is_reported():
    rows = "from,to\n/a,/c\nhttp://Bücher.test,/$1\n/a,/c\nhttp://x.test/a,https://x.test/a\n"
    table = read_redirects(rows, "r.csv")
    assert [rule["match"] for rule in table.rules] == [
        {"host": "x.test", "path": "/a", "scheme": "http"},
        {"host": "xn--bcher-kva.test", "path": "/"},
        {"path": "/a"},
    ]
    assert table.rules[1]["redirect"] == {"path": "/%241"}
    assert [str(note) for note in table.notes] == ["r.csv:4: repeats line 2, and is left out"]


def test_each_bad_row_is_named_by_its_line():
    rows = {
        "/a,/b": None,
        "/a,/c": "line 2 redirects the same URL",
        "/d,": "to: is empty",
        "e.html,/b": "must start with /",
        "/f,//evil.test": "must start with /",
        "/g,/b,200": "is not one of 301",
        "/h,1,/b,301": "more cells",
        "/i/*,/b": "looks like a pattern",
        "/j#top,/b": "does not send",
        "/k,/l": "by way of line 12",
        "/l,/k": None,
        '/m,"/b': "closing quote",
        "/n,/b": None,
    }
    with pytest.raises(InputError) as refused:
        read_redirects("\n".join(["from,to,status", *rows]), "r.csv")
    expected = {line: cause for line, cause in enumerate(rows.values(), 2) if cause}
    assert [problem.line for problem in refused.value.problems] == list(expected)
    assert [problem for problem in refused.value.problems if expected[problem.line] not in problem.cause] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("old,new\n/a,/b", "needs a header row"),
        ("from,to,Status code\n/a,/b,302", "name it status"),
        ("from,to,to\n/a,/b,/c", "two columns"),
        ("from,to\n", "has no redirect"),
        ("from,to\n" + "".join(f"/{number},/b\n" for number in range(1501)), "1500"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_used(text, cause):
    with pytest.raises(InputError, match=cause):
        read_redirects(text, "r.csv")
