"""From a file to a checked resource: reading, the schema, validation and normalisation."""
