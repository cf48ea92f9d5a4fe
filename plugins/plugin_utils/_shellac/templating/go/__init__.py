"""Go's text/template with Sprig's functions: `lexer`, `parser` and `engine`, over the values of `formatting`."""
