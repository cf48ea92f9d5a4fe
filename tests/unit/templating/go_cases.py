"""Generates Go templates from a seed: mostly well-typed, so that they run, and some damaged, so that they fail."""

import random

LEAVES = {
    "s": ['"a"', '""', '"a-b.c a"', '"t\\té\\x41\\101\\u00e9\\n"', "`r\\n >> `", "$.LocalZone", "$.Values.text",
          "$.Values.blank", "$.Values.map.a", "(index $.Frontends 1).Name", '"12"'],
    "i": ["0", "1", "2", "-7", "+3", "0x1F", "017", "0b11", "1_000", "'a'", "'\\n'", "$.Values.count",
          "$.Values.zero"],
    "n": ["0", "1", "2", "3"],
    "f": ["1.5", "-0.25", "1e3", "2.0", "1e21", "1e6", "123456789.0", "1e-5", ".5", "$.Values.ratio",
          "$.Values.map.m.k"],
    "b": ["true", "false", "$.Values.yes", "$.Values.no"],
    "l": ["$.Values.words", "$.Values.none", "(index $.Backends.web 0).ForZones"],
    "m": ["$.Values.map", "$.Values.map.m"],
    "w": ['"shop-web"', '"web-7d9f8-x2x4q"', '"myHTTPServer"', '"api-v2"', '"http2xx"', '"a1b2c3-0"', '"First name"'],
    "r": ['"a"', '"[a-c]+"', '"(a)-(?P<x>b)"', '"x*"', '"\\\\W"', '"^."'],
}  # fmt: skip

# Result type -> calls, in which a letter in braces stands for an argument of that type, and `a` for any.
BUILTINS = {
    "s": ["print {a} {a} {a}", "println {a} {a}", "html {s}", "js {s}", "urlquery {s} {i}", "or {s} {s}",
          "and {s} {s}", "slice {s} {n}", 'printf "%s|%5s|%-4s|%.1s|%q|%x" {s} {s} {s} {s} {s} {s}',
          'printf "%v %v %%" {a} {a}',
          'printf "%d|%04d|%+d|%-4d|%x|%#x|%o|%b|%.3d" {i} {i} {i} {i} {i} {i} {i} {i} {i}', 'printf "%t" {b}',
          'printf "%f|%.1f|%8.2f|%08.2f|%e|%g|%.3g" {f} {f} {f} {f} {f} {f} {f}', 'printf "%[2]s%[1]s" {s} {s}',
          'printf "%*d %q" {n} {i} {l}', "index {l} {n}"],
    "i": ["len {s}", "len {l}", "len {m}", "or {i} {i}", 'index $.Values "map" "z"'],
    "b": ["not {a}", "eq {s} {s}", "eq {i} {i} {i}", "ne {b} {b}", "lt {i} {i}", "le {f} {f}", "gt {s} {s}",
          "ge {i} {i}", "eq {s} {i}", "lt {b} {b}", "not $.Values.absent", 'eq $.Values.absent "a"', "and {b} {b} {b}",
          "or true (index $.Values.none 1)"],
    "l": ["slice {l} {n}", "slice $.Values.words {n} {n}"],
}  # fmt: skip

SPRIG = {
    "s": ["snakecase {w}", "kebabcase {w}",
          "upper `abé`", "lower {s}", "title {s}", "trim {s}", "trimAll {s} {s}", "trimPrefix {s} {s}",
          "trimSuffix {s} {s}", "nospace `a b c`", "replace {s} {s} {s}", "repeat {n} {s}", "substr {n} {n} `abcdef`",
          "trunc {i} `abcdef`", "indent {n} {s}", "nindent {n} {s}", "quote {a} {a}", "squote {a}", "cat {a} {a}",
          "plural {s} {s} {n}", "join {s} {l}", "toString {a}", "toJson {a}", "toRawJson {a}", "b64enc {s}",
          "b64dec (b64enc {s})", "sha1sum {s}", "sha256sum {s}", "adler32sum {s}", "kindOf {s}", "kindOf {m}",
          "default {s} {s}", "default {s} $.Values.absent", "coalesce {s} {s} `z`", "ternary {s} {s} {b}",
          "regexFind {r} {s}", 'regexReplaceAll {r} {s} "<$1${{x}}$$>"', "regexReplaceAllLiteral {r} {s} `$1`",
          "regexQuoteMeta {s}", "seq {n} {i}", "seq {n} {n} 9", "toString (get {m} {s})",
          'toString (dig "m" "k" {s} {m})', "toJson (fromJson (toJson {a}))", "first (append {l} {s})",
          "last (prepend {l} {s})", "toJson (until {n})", "toJson (untilStep {n} 9 {n})"],
    "i": ["add {i} {i} {s}", "add1 {i}", "sub {i} {i}", "mul {i} {i}", "div {i} {i}", "mod {i} {i}", "max {i} {i}",
          "min {i} {i}", "atoi {s}", "int {s}", "int 2.7", "int64 {b}"],
    "f": ["addf {f} {i}", "subf {f} {f}", "mulf {f} {f}", "divf {i} 3", "maxf {f} {f}", "minf {f} {i}", "floor {f}",
          "ceil 1.2", "round 2.346 {n}", "float64 {s}"],
    "b": ["contains {s} {s}", "hasPrefix {s} {s}", "hasSuffix {s} {s}", "regexMatch {r} {s}", "empty {a}",
          "all {a} {a}", "any {a} {a}", "has {s} {l}", "hasKey {m} {s}", "deepEqual {s} {s}", 'kindIs "slice" {a}'],
    "l": ["list {s} {s}", "splitList {s} `a-b.c a`", "sortAlpha (deepCopy {l})", "toStrings {l}", "append {l} {s}",
          "concat {l} {l} (list {s})", "reverse {l}", "uniq {l}", "without {l} {s}", "compact {l}",
          "rest (list {s} {s})", "initial (list {s} {s})", "sortAlpha (keys {m})", "regexSplit {r} {s} {i}",
          "splitList `,` (join `,` (regexFindAll {r} {s} {i}))"],
    "m": ["dict {s} {a} {s} {a}", 'pick {m} "a" {s}', 'omit {m} "a"', "set (dict) {s} {a}", 'unset (deepCopy {m}) "z"',
          "merge (dict `a` {s}) (deepCopy {m})", "mergeOverwrite (dict `a` {s}) (deepCopy {m})", "split `-` {s}",
          "splitn ` ` 2 {s}"],
}  # fmt: skip


class Generator:
    def __init__(self, seed, calls):
        self.random = random.Random(seed)
        self.calls = calls

    def __getitem__(self, kind):
        expression = self.expression(kind)
        return expression if any(expression in leaves for leaves in LEAVES.values()) else f"({expression})"

    def expression(self, kind):
        kind = self.random.choice("ssiifblm") if kind == "a" else kind
        if kind not in self.calls or self.budget <= 0 or self.random.random() < 0.3:
            return self.random.choice(LEAVES[kind])
        self.budget -= 1
        call = self.random.choice(self.calls[kind])
        if call[-3:-2] == "{" and call[-4] == " " and self.random.random() < 0.3:
            return f"{self.expression(call[-2])} | {call[:-4].format_map(self)}"
        return call.format_map(self)

    def fresh(self, kind):
        self.budget = 3
        return self.expression(kind)

    def action(self, text):
        return self.random.choice(["<<", "<< ", "<<- ", "<<\n"]) + text + self.random.choice([">>", " >>", " ->>"])

    def body(self, depth, *, names=(), looping=False):
        return "".join(self.node(depth, names, looping) for _ in range(self.random.randint(1, 3)))

    def node(self, depth, names, looping):
        pick, action = self.random.choice, self.action
        kind = pick(
            ["text", "print", "print", "name", "jump", "comment", *(("if", "with", "range", "set", "call") * depth)]
        )

        def body(*more, loop=looping):
            return self.body(depth - 1, names=(*names, *more), looping=loop)

        if kind == "print":
            return action(self.fresh("a"))
        if kind == "name" and names:
            return action(pick(names))
        if kind == "jump" and looping:
            return action(f"if {self.fresh('b')}") + action(pick(["break", "continue"])) + action("end")
        if kind == "comment":
            return pick(["<</* a >> b */>>", "<<- /* a\nb */ ->>"])
        if kind in ("if", "with"):
            chain = pick(["", action("else") + body(), action(f"else {kind} {self.fresh('a')}") + body()])
            shown = action(".") if kind == "with" else ""
            return action(f"{kind} {self.fresh('a')}") + shown + body() + chain + action("end")
        if kind == "range":
            head, inner = pick([
                (self.fresh("l"), ()), (f"$v := {self.fresh('m')}", ("$v",)),
                (f"$k, $v := {self.fresh('l')}", ("$k", "$v")),
                (f"$k, $v := {self.fresh('m')}", ("$k", "$v")), (f"$v := {self.fresh('n')}", ("$v",)),
                ("$e := $.Frontends", ("$e.Name", "$e.Port", "$e")), ("$k, $e := $.Backends", ("$k", "len $e")),
                ("$.Backends.idle", ()), ("$.Values.absent", ()),
            ])  # fmt: skip
            return (
                action(f"range {head}") + body(*inner, loop=True) + pick(["", action("else") + body()]) + action("end")
            )
        if kind == "set":
            change = (
                action(f"if {self.fresh('b')}") + action(f"$x {pick(['=', ':='])} {self.fresh('a')}") + action("end")
            )
            return action(f"$x := {self.fresh('a')}") + change + body("$x") + action("$x")
        if kind == "call":
            return action(f'template "shown" {self.fresh("a")}')
        return pick(["a", " ", "\n  ", " x\t\n", "} > < {", "é"])

    def template(self):
        text = self.body(2) + '<<define "shown">> [<<.>>|<<$>>] <<end>>'
        if damaged := self.random.random() < 0.15:
            at = self.random.randrange(len(text))
            text = text[:at] + self.random.choice(["", "", " ", '"', "(", ")", "|", "$", ".", ">>"]) + text[at + 1 :]
        return text, damaged
