"""Jinja in a sandbox that also bounds time and memory: `engine` instruments a template, `library` is what it may call."""
