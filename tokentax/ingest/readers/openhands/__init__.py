"""OpenHands: SDK conversations with a file for each event, older event lists, and evaluation output.

Usage has no cache-write lifetimes, and is estimated for events that are read without `base_state.json`.

Checked against the SDK on a mock server. From documentation or source alone: condensation, subagents, evaluation output
and older event lists.
"""
