"""Make runs of what readers found: the neutral events, the one builder, and its estimates."""
