"""Check mode's verdict on a ban is varnishd's."""

import subprocess

from _shellac.invalidation.ban_syntax import syntax_problem
from _shellac.invalidation.bans import by_bans
from _shellac.invalidation.model import Refusal

BANS = r"""
req.url ~ ^/news
req.url == /a && req.http.host != example.com
obj.status == 404
obj.http.x-tags ~ \bone\b
obj.http.x ~ (?<name>a)\K[[:alpha:](]
obj.http.x ~ \Q(\E
obj.age > 1.5h
obj.ttl <= -1s
nonsense
req.url ~
req.url ~ a b
req.url ~ a || req.url ~ b
req.url ~ a &&
obj.size > 1
beresp.status == 404
obj.status > 400
obj.http.x = a
obj.age ~ 1s
obj.age > soon
obj.age > 10
req.url ~ (
req.url ~ a)
req.url ~ [a
req.url ~ *.css
"""


def checked(expression):
    """What Varnish would get, and whether check mode passes it."""
    try:
        ban = by_bans("ban", [expression]).bans[0]
    except Refusal:
        return expression, False
    return ban, not syntax_problem(ban)


def test_check_mode_agrees_with_varnishd(tmp_path):
    bans = dict(map(checked, BANS.strip().splitlines()))
    (tmp_path / "a.vcl").write_text("vcl 4.1; backend a none;")
    command = ["varnishd", "-d", "-j", "none", "-a", "127.0.0.1:0", "-f", tmp_path / "a.vcl", "-n", tmp_path / "work"]
    command += ["-p", "debug=+vclrel"] if "-7." not in subprocess.getoutput("varnishd -V") else []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as varnishd:

        def accepts(line):
            varnishd.stdin.write(line)
            status, length = varnishd.stdout.readline().split()
            varnishd.stdout.read(int(length) + 1)
            return status == "200"

        assert accepts("") and accepts("start\n")
        verdicts = {ban: accepts("ban " + ban.replace("\\", "\\\\") + "\n") for ban in bans}
    assert bans == verdicts
