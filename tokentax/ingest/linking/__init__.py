"""Rebuild conversations from records of single requests: request logs and model spans alike.

Each request and its response become a bounded `Exchange`. The `Linker` finds the exchange that each one follows, and
`chains_of` feeds each line of those trees to a run builder.
"""
