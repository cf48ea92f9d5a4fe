# PYTHON_ARGCOMPLETE_OK
"""The `shellac` command.

Only the module of the command that was asked for is imported, so that the agent never loads what the operator needs.
A command's module has `configure(parser)` and `run(args) -> int`, and may have `EXAMPLES` for its help.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from _shellac.contracts.errors import ClusterError, InputError

EXIT_REFUSED = 1
EXIT_CLUSTER = 3

COMMANDS = {
    "validate": ("shellac.cli.validate", "Check manifests and compile their VCL, with no cluster."),
    "render": ("shellac.cli.render", "Print the objects or the VCL of a manifest, with no cluster."),
    "test": ("shellac.cli.test", "Run requests against a manifest's VCL in a local varnishd, with no cluster."),
    "status": ("shellac.cli.status", "Show the health of caches, and each pod's VCL, hit ratio, storage and backends."),
    "explain": ("shellac.cli.explain", "Say why a URL is stale or not cached. It changes nothing in the cache."),
    "advise": ("shellac.cli.advise", "Watch the traffic, and say why requests reach the origin and what to change."),
    "purge": ("shellac.cli.purge", "Invalidate URLs, tags or everything, with the result for each pod."),
    "warm": ("shellac.cli.warm", "Fill a cache from a sitemap or a list, at a bounded rate."),
    "rollback": ("shellac.cli.rollback", "Go back to an earlier VCL."),
    "restart": ("shellac.cli.restart", "Replace a cache's pods one at a time."),
    "backend": ("shellac.cli.backend", "Take a backend or one of its pods out of service, or put it back."),
    "maintenance": ("shellac.cli.maintenance", "Stop all traffic to the origin, and serve what is cached."),
    "varnishlog": ("shellac.cli.varnishlog", "Follow varnishlog on all pods of a cache."),
    "bundle": ("shellac.cli.bundle", "Collect a support bundle without secrets."),
    "convert": ("shellac.cli.convert", "Turn the configuration of another Varnish project into a VinylCache."),
    "schema": ("shellac.cli.schema", "Print the JSON Schema for editors, the CRDs or the field reference."),
    "completion": ("shellac.cli.completion", "Print the script that completes this command in a shell."),
    "agent": ("shellac.agent.command", "Run the agent of a cache pod."),
    "exporter": ("shellac.cli.exporter", "Serve a cache pod's metrics from a container of their own."),
    "tracer": ("shellac.tracer.command", "Export the spans of a cache pod's requests over OTLP."),
    "operator": ("shellac.shim.command", "Run the operator."),
}

_EPILOG = """\
examples:
  shellac validate cache.yaml
  shellac render --vcl cache.yaml
  shellac status -n shop
  shellac explain -n shop https://www.example.com/news
  shellac COMMAND --help

exit status: 0 success, 1 refused input or a failed check, 2 wrong usage, 3 the cluster is unreachable or says no
"""


def build_parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """A parser that knows the options of the one command that `words` starts with."""
    plain = argparse.RawDescriptionHelpFormatter
    name = "kubectl shellac" if os.path.basename(sys.argv[0]) == "kubectl-shellac" else "shellac"
    parser = argparse.ArgumentParser(name, None, "Varnish on Kubernetes.", _EPILOG, formatter_class=plain)
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, formatter_class=plain)
        if name in words[:1]:
            module = importlib.import_module(module_name)
            if examples := getattr(module, "EXAMPLES", ""):
                command.epilog = "examples:\n" + "\n".join(f"  {line}" for line in examples.strip().splitlines())
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(build_parser(os.environ.get("COMP_LINE", "").split()[1:]))
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text must not fail in an ASCII locale
        sys.stdout.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    parser = build_parser(words)
    args = parser.parse_args(words)
    if args.version:
        from importlib.metadata import version

        print(f"shellac {version('shellac')}")
        return 0
    if "run" not in args:
        parser.print_help(sys.stderr)
        return 2
    try:
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except (InputError, ClusterError) as error:
        print(error, file=sys.stderr)
        return EXIT_REFUSED if isinstance(error, InputError) else EXIT_CLUSTER
    except BrokenPipeError:  # as in `shellac render FILE | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
