"""`shellac completion`."""

import argparse

from argcomplete.shell_integration import shellcode

EXAMPLES = """
eval "$(shellac completion bash)"
shellac completion fish > ~/.config/fish/completions/shellac.fish
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(args: argparse.Namespace) -> int:
    print(shellcode(["shellac"], shell=args.shell))
    return 0
