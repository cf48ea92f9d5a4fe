"""`shellac test`: run each CacheTest among the files against its cache's VCL."""

import argparse
import time
from pathlib import Path
from typing import Any

from _shellac.contracts.errors import InputError, Problem, refusal
from _shellac.contracts.names import login_secrets
from _shellac.diagnostics import cache_tests
from _shellac.spec.config import build_config
from _shellac.spec.documents import Document, read_manifests
from _shellac.spec.manifests import Manifest
from _shellac.vcl import VCLError

from shellac.testbed.junit import Result, as_junit
from shellac.testbed.varnish import LocalCache, TestbedError

from . import EXIT_REFUSED, offline

EXAMPLES = """
shellac test cache.yaml cache.test.yaml
shellac test manifests/ -k 'logged in' --junit report.xml
"""


def configure(parser: argparse.ArgumentParser) -> None:
    offline.add_manifest_arguments(parser)
    parser.add_argument("-k", dest="keyword", default="", metavar="TEXT", help="only the tests with this in their name")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write the results there, as JUnit XML")


def run(args: argparse.Namespace) -> int:
    documents = read_manifests(args.paths)
    manifests = offline.read(args, documents)
    suites = [(each, cache_tests.read_cache_test(each)) for each in documents if cache_tests.is_cache_test(each.data)]
    planned = [(document, suite, _subject(document, suite, manifests)) for document, suite in suites]
    results = [result for each in planned for result in _run_suite(*each, args.keyword.lower())]
    if not results:
        cause = f"holds no test with {args.keyword!r} in its name" if suites else f"holds no {cache_tests.KIND}"
        raise refusal(cause, file=", ".join(args.paths))
    failed = sum(bool(result.problems) for result in results)
    print(f"{len(results) - failed} passed, {failed} failed")
    if args.junit:
        try:
            args.junit.parent.mkdir(parents=True, exist_ok=True)
            args.junit.write_bytes(as_junit(results))
        except OSError as error:
            raise refusal(f"cannot be written: {error.strerror}", file=str(args.junit)) from None
    return EXIT_REFUSED if failed else 0


def _subject(document: Document, suite: dict[str, Any], manifests: list[Manifest]) -> Manifest:
    matching = [each for each in manifests if suite.get("cache") in (None, each.cache.name)]
    if len(matching) != 1:
        known = ", ".join(f"{each.cache.name} in {each.document.source}" for each in manifests)
        raise InputError([document.locate(Problem("cache", f"must name exactly one of the caches given: {known}"))])
    manifest = matching[0]
    if manifest.cache.problems:
        raise InputError(manifest.cache.problems)
    if problem := manifest.missing_vcl():
        raise InputError([problem])
    for number, test in enumerate(suite["tests"]):
        for index, step in enumerate(test["steps"]):
            if "basicAuth" in step and step["basicAuth"] not in login_secrets(manifest.cache.spec):
                field = f"tests[{number}].steps[{index}].basicAuth"
                raise InputError([document.locate(Problem(field, "is the Secret of no rule's basicAuth"))])
    wanted = {entry["name"] for entry in manifest.cache.spec["vcl"]["values"]}
    if wanted != suite["values"].keys():
        cause = f"must give exactly the entries of spec.vcl.values: {', '.join(sorted(wanted)) or 'none'}"
        raise InputError([document.locate(Problem("values", cause))])
    return manifest


def _run_suite(document: Document, suite: dict[str, Any], manifest: Manifest, keyword: str) -> list[Result]:
    if not (
        chosen := [(number, test) for number, test in enumerate(suite["tests"]) if keyword in test["name"].lower()]
    ):
        return []
    try:
        config = build_config(manifest.cache, manifest.contents)
        with LocalCache(manifest.cache.spec, config, suite["values"]) as cache:
            cache.start()
            return [_run_test(cache, document, f"tests[{number}]", test, suite["host"]) for number, test in chosen]
    except VCLError as error:
        raise InputError([manifest.locate(error.failure())]) from None
    except FileNotFoundError:
        raise refusal("`shellac test` needs Varnish and varnish-modules on this machine") from None
    except TestbedError as error:
        raise refusal(str(error), file=document.source) from None


def _run_test(cache: LocalCache, document: Document, path: str, test: dict[str, Any], host: str) -> Result:
    """It ends at the first step that fails, since the next ones build on it."""
    cache.empty()
    started, problems = time.monotonic(), list[str]()
    for number, step in enumerate(test["steps"]):
        cache.prepare(step, host)
        found = cache_tests.mismatches(step["expect"], cache.perform(step, host)) if "url" in step else ()
        problems = [
            str(document.locate(Problem(f"{path}.steps[{number}].expect.{key}", cause))) for key, cause in found
        ]
        if problems:
            break
    print(f"{'FAILED' if problems else 'ok':8}{test['name']}", *problems, sep="\n        ", flush=True)
    return Result(document.source, test["name"], time.monotonic() - started, problems)
