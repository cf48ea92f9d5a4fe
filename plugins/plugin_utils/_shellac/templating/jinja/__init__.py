"""Jinja, sandboxed and bounded in time and memory: `engine` instruments a template, `library` is what it may call."""
