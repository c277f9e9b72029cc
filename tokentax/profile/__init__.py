"""What the bill was spent on. `ledger` prices each segment of a run, `items` names it, and the rest add the items up."""
