class BadInputError(ValueError):
    """A file, table or training set cannot be used. The message is one line, for the person who gave it."""
