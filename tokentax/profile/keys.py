"""The keys of `--by`. The command line's help reads them, so this imports nothing."""

CALL_KEYS = ("model", "day", "project", "harness", "task", "agent")
"""Each call has one value for these."""
RESULT_KEYS = ("tool", "command", "file", "server")
"""These split a call's cost between the results that it read. Each is an attribute of `Item`."""
TAG = "tag:"
"""With a tag's name after it, a key of calls."""
