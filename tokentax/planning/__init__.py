"""Choose the changes that cut a bill, and price them together."""
