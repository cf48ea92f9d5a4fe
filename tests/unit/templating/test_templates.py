"""What a template sees and how it fails, in each syntax and dialect."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace

import pytest
from _shellac.contracts.topology import BackendGroup, Endpoint, Topology
from _shellac.templating import TemplateError, limits, render_template

SECRET = "hunter2-hunter2"
TOPOLOGY = Topology(
    pod="cache-1",
    zone="a",
    peers=(
        Endpoint("cache-2", "192.0.2.3", 8080, ready=False),
        Endpoint("cache-1", "192.0.2.2", 8080, ready=False, zone="a"),
        Endpoint("cache-0", "192.0.2.1", 8080, zone="b"),
    ),
    groups=(
        BackendGroup(
            "web",
            "web",
            (
                Endpoint("web-b", "2001:db8::2", 80, zone="b", node="n2"),
                Endpoint("web-a", "198.51.100.1", 80, zone="a", node="n1"),
                Endpoint("web-down", "198.51.100.3", 80, ready=False),
            ),
            labels={"tier": "front"},
        ),
    ),
    values={"tuning": {"ttl": 120, "items": ["x", "y"], "text": '<< 7 * 7 >> {{ 7 }} "}'}},
    secrets={"auth": {"key": SECRET}},
    environment={"STAGE": "live"},
)


def render(source, topology=TOPOLOGY, **options):
    files = source if isinstance(source, dict) else {"template": source}
    return render_template(files, next(iter(files)).removesuffix(".tmpl"), topology=topology, **options)


def failure(source, **options):
    with pytest.raises(TemplateError) as caught:
        render(source, **options)
    return caught.value


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<< range .Frontends >><< .Name >>=<< .IP >> << end >>", "cache-0=192.0.2.1 cache-1=192.0.2.2 "),
        (
            "<< range $n, $all := .Backends >><< range $all >><< $n >>:<< .Name >> << end >><< end >>",
            "web:web-a web:web-b ",
        ),
        ("<< range .Backends.web.LocalEndpoints >><< .Host >> << .NodeName >><< end >>", "198.51.100.1 n1"),
        ("<< range .Backends.web.RemoteEndpoints >><< .Host >><< end >>", "2001:db8::2"),
        ('<< .Backends.web.Labels.tier >> << .LocalZone >> << env "STAGE" >>', "front a live"),
        ('<< index .Values.tuning "ttl" | default 5 >> << .Values.tuning.absent | default 5 >>', "120 5"),
        ('<< keys .Values.tuning | join "," >> << pick .Values.tuning "ttl" | values | first >>', "items,text,ttl 120"),
        ('<< regexReplaceAll "(w)eb" "web" "${1}orld" | upper | quote >>', '"WORLD"'),
        ("<< .Values.tuning.text >>", '<< 7 * 7 >> {{ 7 }} "}'),
        ("{{ range .Backends }}{{ .Name }}:{{ .Port }} {{ end }}", "web-a:80 web-b:80 "),
        ('{{ .PrimaryBackend.Host }} {{ .Env.STAGE }}[{{ index .Env "NONE" }}]', "198.51.100.1 live[]"),
        ("{{ range .VarnishNodes }}{{ .PodName }}:{{ $.VarnishPort }} {{ end }}", "cache-0:8080 cache-1:8080 "),
        (
            "{{ range $k, $v := (index .Backends 0).NodeLabels }}{{ $k }}={{ $v }} {{ end }}{{ .TargetPort }}",
            "failure-domain.beta.kubernetes.io/zone=a topology.kubernetes.io/zone=a 80",
        ),
        ("<% for peer in peers if peer.name != pod %><< peer.address >>:<< peer.port >><% endfor %>", "192.0.2.1:8080"),
        ("<< backends.web.endpoints | map(attribute='name') | join(',') >><# gone #>", "web-a,web-b"),
        ("<% for name, b in backends.items() %><< name ~ '=' ~ b.local_endpoints[0].node >><% endfor %>", "web=n1"),
        (
            "<< values.tuning.items[1].upper() >> << values.tuning.no | default(3) + 1 >> << env.STAGE == 'live' >>",
            "Y 4 true",
        ),
        ("<< values.tuning.text >> {{ helm }} {% ansible %}", '<< 7 * 7 >> {{ 7 }} "} {{ helm }} {% ansible %}'),
        ("<< values.tuning.text | vcl_string >>", '{"<< 7 * 7 >> {{ 7 }} ""} + {"}"}'),
        (
            "<% set n = namespace(a=[]) %><% for i in range(3) %><% set n.a = n.a + [i] %><% endfor %><< n.a >>",
            "[0, 1, 2]",
        ),
        ("<% macro m(x) %>[<< x >>]<% endmacro %><< m('a-b' | regex_replace('(a)-', '\\\\1_')) | upper >>", "[A_B]"),
        (
            "<< '%03d' % 7 >> << '%s-%s' | format(1, 2) >> << {'a': [1]} | tojson >> << 3 is odd >>",
            '007 1-2 {"a": [1]} true',
        ),
        ("<< 'costs $5 .Net' >>", "costs $5 .Net"),
        ("{% for peer in peers %}{{ peer.name }} {% endfor %}", "cache-0 cache-1 "),
        ('# <<< notes >>>\nsynthetic({"{{ page }} <% x"});', '# <<< notes >>>\nsynthetic({"{{ page }} <% x"});'),
    ],
)
def test_the_language_is_detected_and_sees_its_data(source, expected):
    assert render(source).text == expected


def test_delimiters_can_be_set():
    assert render("[[ .LocalZone ]] << x >>", dialect="k8s-httpcache", delimiters=("[[", "]]")).text == "a << x >>"
    assert (
        render("[% if zone %][[ zone ]][% endif %] << x >>", syntax="jinja", delimiters=("[[", "]]")).text
        == "a << x >>"
    )


def test_weights_follow_zone_routing():
    routing = {"type": "thresholds", "thresholds": [{"local": 9, "remote": 2, "threshold": 100}]}
    source = "{{ range .Backends }}{{ .PodName }}={{ .Weight }} {{ end }}"
    assert render(source, zone_routing=routing).text == "web-a=9 web-b=2 "
    assert render(source).text == "web-a=1 web-b=1 "


def test_a_pod_that_knows_no_endpoint_still_finds_itself():
    source = "{{ .PrimaryFrontend.Name }} {{ len .Backends }}{{ if .PrimaryBackend }}!{{ end }}"
    assert render(source, Topology(pod="cache-0")).text == "cache-0 0"


def test_a_template_cannot_change_the_values_of_the_next_rendering():
    render('<< $_ := set .Values.tuning "ttl" 1 >>')
    assert TOPOLOGY.values["tuning"]["ttl"] == 120


def test_an_include_finds_its_key_whatever_the_folder():
    files = {"main.vcl": 'include "/etc/varnish/conf.d/acl.vcl";', "acl.vcl": "acl purgers {}"}
    assert render(files).text.strip() == "acl purgers {}"


def test_includes_are_expanded_and_each_line_knows_its_source():
    files = {
        "main.vcl": '# include "no.vcl"; {{ kept }}\ninclude "./pods.vcl"; after\n'
        'include "shellac.vcl";\ninclude "other.vcl";',
        "pods.vcl.tmpl": "\ufeff{{/* a\r\nb */ -}}\r\n{{ range .Backends }}\r\n"
        "pod {{ .PodName }}\r\n{{- end }}\r\n# end",
        "no.vcl": "never",
    }
    rendered = render(files)
    lines = {text.strip(): rendered.origin(number) for number, text in enumerate(rendered.text.split("\n"), 1) if text}
    assert lines == {
        '# include "no.vcl"; {{ kept }}': ("main.vcl", 1),
        "pod web-a": ("pods.vcl.tmpl", 4),
        "pod web-b": ("pods.vcl.tmpl", 4),
        "# end": ("pods.vcl.tmpl", 6),
        "after": ("main.vcl", 2),
        'include "shellac.vcl";': ("main.vcl", 3),
        'include "other.vcl";': ("main.vcl", 4),
    }


def test_jinja_lines_know_their_source():
    files = {
        "main.vcl": "one\n<% for p in peers %>\n  << p.name >>\n<% endfor %>\n<% include 'part' %>\nlast\n",
        "part": "<# note #>\n<< 'x\\ny' >>\nz\n",
    }
    rendered = render(files)
    assert rendered.text == "one\n  cache-0\n  cache-1\nx\ny\nz\nlast\n"
    main, part = "main.vcl", "part"
    expected = [(main, 1), (main, 3), (main, 3), (part, 2), (part, 2), (part, 3), (main, 6)]
    assert [rendered.origin(line) for line in range(1, 8)] == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("<< if false >><< uper .LocalZone >><< end >>", "unknown function uper; did you mean upper?"),
        ("<< range .Frontends >><< .Adress >><< end >>", "unknown field Adress: an endpoint has Host, IP"),
        ("{{ .Backend }}", "unknown field Backend: the kube-httpcache data has"),
        ("<< .Values.tuning.tll >>", ".Values.tuning.tll has no value"),
        ("<< $pod >>", "unknown variable $pod"),
        ("<< range .Frontends >>", "this range has no end"),
        ("<< .LocalZone | replace 1 >>", "replace takes 3 arguments, not 2"),
        ('<< template "absent" >>', 'no template is named "absent"'),
        ('<< required "give a ttl" .Values.ttl >>', "give a ttl"),
        ("<% if false %><< pod | uper >><% endif %>", "unknown filter uper"),
        ("<< peers[0].adress >>", "unknown field adress: an endpoint has name, address"),
        ("<< values.tuning.tll >>", "unknown field tll"),
        ("<< lipsum() >>", "'lipsum' is undefined"),
        ("<% for x in peers %>", "Unexpected end of template"),
        ("<% include 'absent' %>", "no file is named absent"),
        ("<< pod.__class__.__mro__ >>", "unknown field __class__"),
        ("<< range.__globals__ >>", "unknown field __globals__"),
        ("<< '{0.__class__}'.format(pod) >>", "unknown field format"),
        ("<% for p in peers %><< loop.__init__.__globals__ >><% endfor %>", "unsafe"),
        ("<< values.tuning.update({}) >>", "unknown field update"),
        ('include "template";', "template includes itself"),
        ('include "/etc/varnish/conf.d/absent.vcl";', "add the file as a key"),
    ],
)
def test_a_mistake_is_reported_with_its_line(source, cause):
    error = failure("vcl 4.1;\n\n" + source)
    assert (error.file, error.line) == ("template", 3)
    assert cause in error.cause


def test_a_missing_entry_point_lists_the_files():
    with pytest.raises(TemplateError, match=r"main\.vcl: no such file; there are: a\.vcl"):
        render_template({"a.vcl": ""}, "main.vcl", topology=TOPOLOGY)


@pytest.mark.parametrize(
    "source",
    [
        "<< fail .Secrets.auth.key >>",
        "<< fail (upper .Secrets.auth.key) >>",
        '<< printf "%d" .Secrets.auth.key >>',
        '<< regexMatch (print .Secrets.auth.key "(") "" >>',
        "<< range .Secrets.auth.key >><< end >>",
        "<< values[secrets.auth.key] >>",
        "<< fail(secrets.auth.key | upper) >>",
        "<% include secrets.auth.key %>",
        "<% include [secrets.auth.key] %>",
        "<< ('%(' ~ secrets.auth.key ~ ')s') % {} >>",
        "<< peers | map(secrets.auth.key) >>",
        "<< peers | map(attribute=secrets.auth.key) | join >>",
        "<< range(**{secrets.auth.key: 1}) >>",
    ],
)
def test_no_error_holds_a_secret(source, capfd):
    assert "hunter2" not in (str(failure(source)) + "".join(capfd.readouterr())).lower()


def test_text_made_from_a_secret_is_known_as_secret():
    rendered = render("<< .LocalZone >> << .Secrets.auth.key | b64enc >> << .Values.tuning.ttl >>")
    assert rendered.secret_texts() == {"aHVudGVyMi1odW50ZXIy"}


@pytest.mark.parametrize(
    "source",
    [
        '<< add .Values.a.b 1 >><< range .Values.a.c >>x<< end >><< index .Secrets.a "k" | upper >>',
        "{{ .Env.ABSENT }}",
        "<< values.a.b + 1 >><% for k, v in values.a.items() %>x<% endfor %><% if values.a.n > 1 %><% endif %>",
    ],
)
def test_a_preview_stands_in_for_values_that_only_the_cluster_has(source):
    rendered = render(source, replace(TOPOLOGY, values={}, secrets={}), preview=True)
    assert "<known in the cluster>" in rendered.text
    assert not rendered.complete
    assert render("<< pod >>", preview=True).complete


DOUBLING = "<% set n = namespace(x=START) %><% for _ in range(60) %><% set n.x = STEP %><% endfor %><< n.x == n.x >>"
RUNAWAYS = [
    "<< range 9000000000 >><< end >>",
    "<< range 9000000000 >>0123456789 0123456789 0123456789 0123456789 0123456789 0123456789<< end >>",
    '<< repeat 9000000000 "x" >>',
    "<< until 9000000000 >>",
    '<< printf "%9000000000d" 1 >>',
    '<< indent 1000000 (repeat 1000 "\\n") >>',
    '<< $x := repeat 100000 "x" >><< replace "x" $x $x >>',
    '<< $x := repeat 100000 "x" >><< regexReplaceAll "x" $x $x >>',
    '<< $x := "x" >><< range 60 >><< $x = print $x $x >><< end >>',
    "<< $x := list >><< range 60 >><< $x = list $x $x >><< end >><< $x >>",
    '<< $x := dict >><< set $x "x" $x | toJson >>',
    '<< $x := list >><< range 9000 >><< $x = append $x (repeat 1000000 "x") >><< end >>',
    '<< define "a" >><< template "a" >><< template "a" >><< end >><< template "a" >>',
    "<< $x := " + "(" * 5000 + "1" + ")" * 5000 + " >>",
    "<% for a in range(9999) %><% for b in range(9999) if false %><% endfor %><% endfor %>",
    "<% set r = range(9999) %><% for a in r %><% for b in r %><% endfor %><% endfor %>",
    "<< range(30000) | reject('in', range(30000)) | length >>",
    "<< range(9000000000) | length >>",
    "<< 'x' * 9000000000 >>",
    "<< [1] * 9000000000 >>",
    "<< 9 ** (9 ** 9) >>",
    "<< '%9000000000d' % 1 >>",
    "<< '%*d' | format(9000000000, 1) >>",
    "<< '%9000000000d' is odd >>",
    "<< 'a\\nb' | indent(9000000000) >>",
    "<< ('x' * 100000).replace('x', 'x' * 100000) >>",
    "<< range(9999) | join('x' * 100000) >>",
    DOUBLING.replace("START", "'x'").replace("STEP", "n.x ~ n.x"),
    DOUBLING.replace("START", "[]").replace("STEP", "[n.x, n.x]"),
    DOUBLING.replace("START", "{}").replace("STEP", "dict(a=n.x, b=n.x)"),
    DOUBLING.replace("START", "3").replace("STEP", "n.x * n.x"),
    "<% set x %><% for a in range(9999) %><< 'x' * 100000 >><% endfor %><% endset %>",
    "<% macro m() %><< m() >><< m() >><% endmacro %><< m() >>",
    "<% include 'template' %>",
    "<< " + "(" * 900 + "1" + ")" * 900 + " >>",
    "<< pod >>" * 20000,
]


@pytest.mark.parametrize("source", RUNAWAYS, ids=lambda source: source[-60:])
def test_a_runaway_template_is_stopped_within_the_memory_budget(source, monkeypatch):
    monkeypatch.setattr(limits, "CPU_SECONDS", 0.3)
    tracemalloc.start()
    try:
        error = failure(source)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert any(word in error.cause for word in ("more than", "large", "deep", "limited")), error
    assert peak < 24 << 20


def test_a_regular_expression_that_would_backtrack_for_years_just_does_not_match():
    assert render('<< regexMatch "^(a+)+$" (print (repeat 5000 "a") "b") >>').text == "false"


def test_an_engine_is_imported_only_when_needed():
    program = (
        "import sys; from _shellac.templating import render_template; from _shellac.contracts.topology import Topology;"
        "render_template({'t': '<< .LocalZone >>'}, 't', topology=Topology('p'));"
        "print({'jinja2', 're2'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
