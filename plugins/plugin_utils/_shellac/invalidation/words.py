"""Varnish splits a ban at white space, and ends a string of VCL at a quote."""

import re


def one_word(regex: str) -> str:
    """The same regular expression with no quote and no white space."""

    def spelled(match: re.Match[str]) -> str:
        return match[0] if match["kept"] else f"\\x{ord(match[0][-1]):02x}"

    return re.sub(r'\\?["\x00-\x20\x7f]|(?P<kept>\\.)', spelled, regex)
