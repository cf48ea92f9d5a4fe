"""The rules between fields. They read a spec that has passed the schema, and change nothing in it."""
