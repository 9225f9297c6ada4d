"""One module for each family of picture files. Libraries do the decoding."""
