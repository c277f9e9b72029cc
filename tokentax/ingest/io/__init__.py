"""From paths and bytes to JSON values and database connections. Nothing here knows a trace format."""
