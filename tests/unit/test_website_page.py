import re
from html.parser import HTMLParser

from _shellac.website.page import render_page
from hypothesis import example, given
from hypothesis import strategies as st

STRING = r'"(?:[A-Za-z0-9 -]|\\[0-9a-f]+ )*"'
ONE_RULE = rf"body {{ color: (#?\w+|\w+\([\w ,.%/+-]*\)|{STRING}); font-family: (([A-Za-z-]+|{STRING})(, )?)+; }}"
awkward = st.lists(st.sampled_from([*"\"'\\;{}<>(),\n é", "</style>", "<script>", "url(", "/*", "red"])).map("".join)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], {}
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.setdefault(self.tags[-1] if self.tags else "", data)


@given(awkward, awkward)
@example("red; } body { display: none", "x</style><script>alert(1)</script>")
def test_a_themes_text_stays_inside_its_css_value(color, fonts):
    page = Page(render_page("bakery", color, fonts))
    assert page.tags == ["html", "head", "meta", "title", "style", "body", "h1"]
    assert re.fullmatch(ONE_RULE, page.texts["style"])


def test_ordinary_themes_read_as_written():
    page = Page(render_page("bakery", "rgb(0 128 128 / 50%)", "'Fira Code', Menlo,monospace"))
    assert page.texts["style"] == 'body { color: rgb(0 128 128 / 50%); font-family: "Fira Code", Menlo, monospace; }'
    assert page.texts["h1"] == "bakery"
