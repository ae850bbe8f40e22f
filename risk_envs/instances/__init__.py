"""The arms behind the built-in ids. A change to their losses needs a new version of the id."""
