"""The two ways a template fails: with its place known, and deep in a function that does not know it."""


class TemplateError(Exception):
    """A template that cannot be rendered. The cause names types and source text, never a value, which may be secret."""

    def __init__(self, file: str, line: int, cause: str) -> None:
        super().__init__(f"{file}:{line}: {cause}" if line else f"{file}: {cause}")
        self.file = file
        self.line = line
        self.cause = cause


class Fault(Exception):
    """Raised while an expression runs. The engine adds the file and line."""


class AuthorsFault(Fault):
    """From `fail` or `required`: the only message that a template computes, so it may hold a secret."""

    def cause(self, sources: str) -> str:
        message = str(self)
        if message in sources or not any(word in sources.lower() for word in ("secrets", "env")):
            return message[:500]
        return "the template failed on purpose; its message is withheld because it may hold a secret"
