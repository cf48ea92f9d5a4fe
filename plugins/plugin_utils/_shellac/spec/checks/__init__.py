"""What the schema cannot say: rules between fields, and defaults that depend on other fields."""
