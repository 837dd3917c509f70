"""How results lie on disk: blocks of seeds, in a folder or in an archive."""
