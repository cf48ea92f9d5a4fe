"""Turns a cache's configuration and its endpoints into VCL, and the compiler's complaints back into fields."""

from .errors import RenderedVCL, VCLError, explain_compile_error
from .render import PodState, render_vcl, supports_invalidation

__all__ = ["PodState", "RenderedVCL", "VCLError", "explain_compile_error", "render_vcl", "supports_invalidation"]
