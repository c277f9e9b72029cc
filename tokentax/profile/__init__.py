"""What the bill was spent on. `ledger` prices a run's segments, `items` names them, and the rest add items up."""
