"""The results of `shellac test` in the XML that CI systems read."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

_NOT_IN_XML = re.compile(r"[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class Result:
    file: str
    name: str
    seconds: float
    problems: list[str]


def as_junit(results: Sequence[Result]) -> bytes:
    root = ElementTree.Element("testsuites", _totals(results))
    for file, of_file in itertools.groupby(results, lambda result: result.file):
        cases = list(of_file)
        suite = ElementTree.SubElement(root, "testsuite", _totals(cases), name=file)
        for each in cases:
            case = ElementTree.SubElement(suite, "testcase", classname=file, name=each.name, time=f"{each.seconds:.3f}")
            if each.problems:
                ElementTree.SubElement(case, "failure", message=each.problems[0]).text = "\n".join(each.problems)
    return _NOT_IN_XML.sub("?", ElementTree.tostring(root, "unicode")).encode()


def _totals(results: Sequence[Result]) -> dict[str, str]:
    failures, seconds = sum(bool(each.problems) for each in results), sum(each.seconds for each in results)
    return {"tests": str(len(results)), "failures": str(failures), "errors": "0", "time": f"{seconds:.3f}"}
