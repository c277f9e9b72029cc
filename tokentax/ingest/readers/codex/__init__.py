"""Codex: its rollouts on disk, and the events that `codex exec --json` prints.

Rollouts lack the cost, the definitions of built-in and MCP tools, and the usage of interrupted replies. Before
September 2025 they have no usage at all. The printed events lack the model, the prompt and times.

Checked against rollouts of 0.118 to 0.147, and 0.177.3 on a mock server. From documentation or source alone: older
formats, subagents and tiers.
"""
