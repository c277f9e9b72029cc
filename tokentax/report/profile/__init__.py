"""The tree and the groups of a profile, in each format but HTML."""
