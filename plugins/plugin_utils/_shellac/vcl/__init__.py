"""Turns a cache's configuration and its endpoints into VCL, and the compiler's complaints back into fields."""

from .errors import RenderedVCL, VCLError, explain_compile_error
from .render import NO_GUARANTEE, PodState, render_vcl, supports_invalidation

__all__ = [
    "NO_GUARANTEE",
    "PodState",
    "RenderedVCL",
    "VCLError",
    "explain_compile_error",
    "render_vcl",
    "supports_invalidation",
]
