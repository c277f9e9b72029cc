"""Find the model calls that decided nothing, as rules that are validated on held-out tasks.

Start at `validate.py`, which cross-validates `learn`. Learning has three steps: `propose` actions, judge them as
`candidates` with their `guards`, and `select` the set that saves most. All read one `index` of the runs.
"""
