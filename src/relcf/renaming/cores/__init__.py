"""Finding the cores of a text's names. Each module adds one sort of name to a `CoreTable`."""
