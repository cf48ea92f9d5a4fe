"""A preset's session cookies are one rule, which `explain` and `advise` call by the request's cookie."""

import pytest
from _shellac.vcl.presets.drupal import APPLICATION
from _shellac.vcl.rules import named_for


@pytest.mark.parametrize(
    ("cookies", "name"),
    [(["_ga", "SSESS1"], "the cookie SSESS*"), (["NO_CACHE"], "the cookie NO_CACHE"), (["xSESS"], "session cookies")],
)
def test_the_rule_is_named_for_the_cookie(cookies, name):
    assert named_for(APPLICATION.rules("drupal", 120)[0], cookies)["name"] == f"drupal: {name}"
