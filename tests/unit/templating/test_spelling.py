"""From a ConfigMap's text, through the agent's reader, to what a template prints."""

import pytest
from _shellac.contracts.topology import Topology
from _shellac.templating import render_template
from shellac.agent.kube.values import read_values

SPEC = {"vcl": {"values": [{"name": "site", "configMap": "site"}]}}


def render(template, text, key="v", **options):
    values, _ = read_values(SPEC, None, {"site": {key: text}})
    topology = Topology("web-0", "", (), (), values)
    return render_template({"template": template}, "template", topology=topology, **options).text


@pytest.mark.parametrize(
    ("text", "in_go"),
    [("1.10", "1.1"), ("NO", "false"), ("01234", "668"), ("a #b", "a"), ("0x1F", "31"), ("7 #b", "7"), ("a\nb", "a b")],
)
def test_jinja_prints_a_value_as_written_and_go_as_yaml_reads_it(text, in_go):
    assert render("<< values.site.v >>|<< values.site.v ~ '' >>|<< [values.site.v] | join >>", text + "\n") == "|".join(
        [text] * 3
    )
    assert render("<< .Values.site.v >>", text) == in_go


@pytest.mark.parametrize(
    ("text", "expression", "expected"),
    [
        ("10", "v + 1", "11"),
        ("0.50", "v * 4", "2.0"),
        ("no", "'on' if v else 'off'", "off"),
        (
            "On",
            "[v == true, v is true, v is boolean, v == 'On', v != 'On'] | tojson",
            "[true, true, true, true, false]",
        ),
        ("NO", "v in ['SE', 'NO']", "true"),
        ("NO", "{'NO': 'Norway'}[v]", "Norway"),
        ("1.10", "v.split('.')[1] ~ (v | split('.'))[1] ~ (v | vcl_string)", '1010"1.10"'),
        ("{zip: 01234, codes: [NO, 1.10]}", "v.zip ~ v.codes | join(',')", "01234NO,1.10"),
        ("{open: yes, ratio: 1.10}", "v | tojson", '{"open": true, "ratio": 1.1}'),
        ('"1.10"', "v", "1.10"),
    ],
)
def test_a_jinja_template_still_computes_with_it(text, expression, expected):
    assert render(f"<% set v = values.site.v %><< {expression} >>", text) == expected


def test_a_key_that_is_named_like_a_file_keeps_its_comments_out():
    assert render("<< values.site['a.yaml'] >>", "# The version.\n1.10 # at least\n", "a.yaml") == "1.10"
