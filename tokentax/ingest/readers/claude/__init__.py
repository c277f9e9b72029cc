"""Claude Code: its transcripts on disk, and the JSON that `claude -p` prints.

Transcripts lack title, hook and search calls. Before recent versions they also lack summary calls, the cost, the system
prompt and the tools. A subagent's run is named `SESSION/AGENT`.

Checked against recorded logs, and 2.1.358 on a mock server. From documentation or source alone: inline, `progress` and
`acompact` subagents, advisor calls, tiers and rewinds.
"""
