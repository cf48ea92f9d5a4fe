"""Website and Theme: a second kind, which the operator serves through a registration alone."""
