"""The page on which fits, or suspect labels, are looked through."""
