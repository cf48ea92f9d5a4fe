"""The agents of one cache among themselves: who they are, what each has applied, and which may serve from its cache."""
