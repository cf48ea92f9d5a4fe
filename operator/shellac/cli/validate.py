"""`shellac validate`: the verdict that the playbook and the webhook would give, and then the VCL compiler's."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from _shellac.contracts.errors import InputError, Problem
from _shellac.diagnostics import cache_tests
from _shellac.spec.documents import read_manifests
from _shellac.spec.manifests import Manifest

from shellac import varnishd

from . import EXIT_REFUSED, offline

EXAMPLES = """
shellac validate cache.yaml
shellac validate --strict manifests/
kubectl get vinylcaches -A -o yaml | shellac validate -
"""


def configure(parser: argparse.ArgumentParser) -> None:
    offline.add_manifest_arguments(parser)
    parser.add_argument("--no-compile", action="store_true", help="render the VCL, but do not run varnishd on it")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def run(args: argparse.Namespace) -> int:
    documents, failed = read_manifests(args.paths), False
    suites = [document for document in documents if cache_tests.is_cache_test(document.data)]
    for document in suites:
        try:
            cache_tests.read_cache_test(document)
        except InputError as error:
            print(*error.problems, sep="\n", file=sys.stderr)
            failed = True
        else:
            print(f"The {cache_tests.KIND} in {document.source} is valid")
    manifests = offline.read(args, documents) if len(suites) < len(documents) or not suites else []
    with ThreadPoolExecutor(1 if args.no_compile else os.cpu_count()) as pool:
        verdicts = pool.map(lambda manifest: _verdict(manifest, not args.no_compile), manifests)
        for manifest, (problems, remark) in zip(manifests, verdicts, strict=True):
            for line in [*(f"warning: {warning}" for warning in manifest.cache.warnings), *problems]:
                print(line, file=sys.stderr)
            if not problems:
                print(f"{manifest.title} is valid; {remark}")
            failed = failed or bool(problems or (args.strict and manifest.cache.warnings))
    return EXIT_REFUSED if failed else 0


def _verdict(manifest: Manifest, compiling: bool) -> tuple[list[Problem], str]:
    if manifest.cache.problems:
        return manifest.cache.problems, ""
    if missing := manifest.missing_vcl():
        return [], f"its VCL was not compiled: {missing.cause}"
    try:
        rendered = manifest.sample_vcl()
    except InputError as error:
        return error.problems, ""
    if not compiling:
        return [], "its VCL was not compiled"
    if not rendered.complete:
        return [], "its VCL was not compiled: it uses values that only the cluster has"
    try:
        refusal = varnishd.compile_check(rendered)
    except FileNotFoundError:
        return [], "its VCL was not compiled: varnishd is not installed"
    return ([manifest.locate(refusal.failure())] if refusal else []), "its VCL compiles"
