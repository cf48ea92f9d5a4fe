"""No ban that Shellac accepts makes a real varnishd panic, on headers as long as a pod takes."""

import contextlib
import http.client
import random
import subprocess

import pytest
from _shellac.invalidation.backtracking import ANY_LENGTH, longest_safe_subject
from _shellac.invalidation.bans import Condition, by_bans, parse_ban
from _shellac.invalidation.model import Refusal
from _shellac.spec.parameters import DEFAULT_PARAMETERS

LONGEST = 63_000
VCL = """vcl 4.1;
import std;
backend none none;
sub vcl_recv {
    if (req.http.ban) {
        if (std.ban(req.http.ban)) { return (synth(200)); }
        return (synth(400, std.ban_error()));
    }
}
sub vcl_backend_error {
    set beresp.status = 200;
    set beresp.ttl = 1h;
    set beresp.http.subject = regsub(bereq.url, "^/", "");
    return (deliver);
}
sub vcl_deliver {
    unset resp.http.subject;
    set resp.http.hits = obj.hits;
}
"""


class Varnishd:
    def __init__(self, process):
        self._process = process
        self.command("")
        self.command("start\n")
        self._port = int(self.command("debug.listen_address\n").split()[-1])
        self._bans = 0

    def command(self, line):
        self._process.stdin.write(line)
        status, length = self._process.stdout.readline().split()
        answer = self._process.stdout.read(int(length) + 1)
        assert status == "200", answer
        return answer

    def get(self, subject, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request("GET", f"/{subject}", headers=headers)
            return connection.getresponse()

    def removed(self, bans, subjects):
        """A lookup tries every new ban on its object. A panic breaks the connection."""
        self._bans += 1
        host = f"site{self._bans}"
        assert all(self.get(subject, Host=host).status == 200 for subject in subjects)
        for ban in bans:
            answer = self.get("", ban=ban)
            assert answer.status == 200, answer.reason
        return [subject for subject in subjects if self.get(subject, Host=host).headers["hits"] == "0"]


@contextlib.contextmanager
def running_varnishd(folder):
    (folder / "a.vcl").write_text(VCL)
    command = ["varnishd", "-d", "-j", "none", "-a", "127.0.0.1:0", "-f", folder / "a.vcl", "-n", folder / "work"]
    # With no lurker, each ban is tried on the objects that were made for it and on no others.
    parameters = DEFAULT_PARAMETERS | {"ban_lurker_sleep": "0", "feature": "+no_coredump", "debug": "+vclrel"}
    command += [f"-p{name}={value}" for name, value in parameters.items()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        yield Varnishd(process)


@pytest.fixture(scope="module")
def varnishd(tmp_path_factory):
    with running_varnishd(tmp_path_factory.mktemp("bans")) as running:
        yield running


def bans_for(regex, operator="~"):
    return by_bans("ban", [f"obj.http.subject {operator} {regex}"]).bans


def generated_pattern(chance, depth=0):
    def part():
        if depth < 2 and chance.random() < 0.35:
            opening = chance.choice(["(", "(", "(?:", "(?>", "(?=", "(?i:"])
            atom = opening + "|".join(generated_pattern(chance, depth + 1) for _ in range(chance.randint(1, 2))) + ")"
        else:
            atom = chance.choice(["a", "a", "A", "b", "/", ".", ".", "[ab]", "[^/]", r"\w", "[[:alpha:]]"])
        return atom + chance.choice(["", "", "", "*", "*", "+", "?", "*?", "++", "{2}", "{1,9}", "{0,40}"])

    return "".join(part() for _ in range(chance.randint(1, 3 if depth else 4)))


def test_generated_patterns_are_refused_or_safe(varnishd):
    chance, lengths = random.Random(14), []
    for _ in range(250):
        # The limit on steps holds for each starting point, so one is enough. The last part makes the match fail.
        regex = "^" + generated_pattern(chance) + chance.choice(["$", "[xy]", r"\d$"])
        with contextlib.suppress(Refusal):
            lengths.append(safe := longest_safe_subject(regex))
            sizes = {min(safe, LONGEST), LONGEST}
            subjects = [(unit * size)[: size - 2] + "/!" for unit in ("a", "ab", "a/") for size in sizes]
            try:
                gone = varnishd.removed(bans_for(regex), subjects)
            except OSError:
                pytest.fail(f"varnishd panicked on {regex}")
            assert all(subject in gone for subject in subjects if len(subject) > safe), regex
    assert 100 < len(lengths) < 230 and sum(safe < LONGEST for safe in lengths) > 20


@pytest.mark.parametrize(
    "ban",
    ["obj.http.subject ~ ^.*a.*a.*[xy]", "obj.http.subject ~ (*LIMIT_MATCH=1)(a|b)+[xy]", f"obj.http.{'h' * 127} == a"],
)
def test_varnishd_does_panic_on_a_ban_as_its_client_wrote_it(tmp_path, ban):
    with running_varnishd(tmp_path) as unguarded, pytest.raises((OSError, AssertionError)):
        unguarded.removed([ban], ["a" * 2000])


@pytest.mark.parametrize(
    "grown",
    [
        lambda count: "(" * count + "a" + ")" * count,
        lambda count: "(?=" * count + "a" + ")" * count,
        lambda count: "(?<=" * count + "a" + ")" * count,
        lambda count: f"^(a){{0,{count}}}[xy]",
        lambda count: f"^b+(?:a){{0,{count}}}[xy]",
        lambda count: f"^b+(?:a|c){{{count}}}[xy]",
        lambda count: "^" + "(?:" * count + "a" + "){0,3}" * count + "[xy]",
        lambda count: "^b+" + "(?:a|c)" * count,
        lambda count: "^b+" + "(?:a)?" * count,
        lambda count: "^b+" + "(?:a|)" * count,
        lambda count: "^b+" + "(?:$)?" * count,
        lambda count: "^b+" + "(?=a)" * count,
        lambda count: "^b+" + "()" * count,
        lambda count: "^" + "a?" * count + "a" * count + "[xy]",
        lambda count: "^" + "(a|a)" * count + "[xy]",
        lambda count: "^" + "(b)?" * count + "(a|b)*[xy]",
        lambda count: "^(" + "|".join(["(a)"] * count) + ")[xy]",
    ],
)
def test_the_largest_accepted_pattern_of_a_shape_is_safe(varnishd, grown):
    """PCRE2 compiles by recursion, on the small stack of a worker thread."""
    accepted = []
    for count in (1, 2, 5, 10, 14, 18, 30, 100, 250, 700, 2000, 5000):
        with contextlib.suppress(Refusal):
            accepted.append(bans_for(grown(count)))
    # PCRE2 refuses some of them as too large.
    largest = next(bans for bans in reversed(accepted) if varnishd.get("", ban=bans[0]).status == 200)
    varnishd.removed(largest, ["a" * LONGEST, "a" * 250])
    assert "running" in varnishd.command("status\n")


@pytest.mark.parametrize(("operator", "meant", "spared"), [("~", "a-b-c", "c-b-a"), ("!~", "c-b-a", "a-b-c")])
def test_a_costly_pattern_is_exact_on_short_headers_and_takes_the_long_ones(varnishd, operator, meant, spared):
    invalidation = by_bans("ban", [f"obj.http.subject {operator} ^.*a.*b.*c$"])
    safe = longest_safe_subject("^.*a.*b.*c$")
    subjects = [meant, spared, spared.rjust(safe, "-"), spared.rjust(safe + 1, "-")]
    assert varnishd.removed(invalidation.bans, subjects) == [subjects[0], subjects[3]]
    assert f"more than {safe} bytes" in invalidation.notes[0]


@pytest.mark.parametrize(
    "regex",
    [
        r"^/news/",
        r"/category/news/.*",
        r".*product.*",
        r"^/blog/.*\.html$",
        r"\.(css|js)(\?.*)?$",
        r"^(.*\.)?example\.com$",
        r"^/(?!admin)",
        r"(^|\s)node:1(\s|$)",
        r"(post\-1|user\:2)(,.+)?$",
        r"(?i)^/shop/[^/]+/[0-9]{1,6}/?$",
    ],
)
def test_the_usual_patterns_reach_varnish_as_they_are(regex):
    assert longest_safe_subject(regex) == ANY_LENGTH
    assert [parse_ban(ban) for ban in bans_for(regex)] == [[Condition("obj.http.subject", "~", regex)]]


def test_a_pattern_that_is_slow_only_from_all_its_starts_is_limited_too():
    assert longest_safe_subject("(?=[^/]++){1,9}(?!.)") < 10_000


def test_magentos_longest_pattern_is_accepted_as_a_ban():
    assert longest_safe_subject("|".join(f"((^|,)cat_p_{number}(,|$))" for number in range(100, 440))) > 20_000


@pytest.mark.parametrize(
    "ban",
    [
        r"req.url ~ ^/blog/(([a-z]+)-?)+\.html$",
        r'req.url "~" ^(a+)+$',
        r'"req.url" !~ "^(a|a)*$"',
        r"req.url ~ (?i)^(a|A)*$",
        r"req.url ~ ^([[:alpha:]]|a)*$",
        r"req.url ~ ^(\x61|\Qa\E)*$",
        r"req.url ~ (?x)^(a+)#",
        r"req.url ~ ^(a{,9})*$",
        r"req.url ~ ^.*a.*a.*a.*a.*b",
        r"req.url ~ (*UTF)a",
        r"req.url ~ (*LIMIT_MATCH=1)a",
        r"req.url ~ (?R)",
        r"req.url ~ (a*)\1",
        f"obj.http.{'h' * 127} == a",
        "obj.http. == a",
    ],
)
def test_what_could_make_varnishd_panic_is_refused(ban):
    with pytest.raises(Refusal):
        by_bans("ban", [ban])
