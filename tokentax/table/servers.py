"""Tell which MCP server a tool belongs to."""


def server_of(tool: str) -> str | None:
    """Return the server in a name of the form `mcp__SERVER__TOOL`, or None for any other tool."""
    if tool.startswith("mcp__"):
        return tool.split("__")[1]
    return None
