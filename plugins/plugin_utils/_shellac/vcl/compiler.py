"""The memory that gcc needs for a VCL."""

import re

from ..contracts.capacity import limit_for_compiler
from .quoting import without_texts

# Measured with gcc 12. It holds a whole subroutine at a time, so the longest one counts again.
_AT_LEAST, _FOR_A_BYTE, _FOR_A_STATEMENT = 48 << 20, 400, 50_000


def lack_of_memory(vcl: str) -> str:
    """Why the compiler failed, with the memory limit that would do."""
    subroutines = re.split(r"\b(?:sub|backend)\s+[\w-]+\s*\{", without_texts(vcl))
    longest = max(code.count(";") + code.count("{") for code in subroutines)
    needed = _AT_LEAST + len(vcl) * _FOR_A_BYTE + longest * _FOR_A_STATEMENT
    return (
        f"the compiler ran out of memory: a VCL of {len(vcl) // 1024} KiB needs about {needed >> 20}Mi; "
        f"use fewer rules, snippets or endpoints, or raise the limit to {(limit_for_compiler(needed) >> 20) + 1}Mi"
    )
