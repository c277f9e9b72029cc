"""GitHub Copilot CLI's session events.

A session that crashed or is still open has no total. Unless it resumed another, its estimate lacks the tools, which can
be most of a prompt. The logged cost is its AI credits at $0.01 each; premium requests are not priced.

Checked against logs of 1.0.77 and 1.0.78, and 1.0.102 on a mock server. From documentation or source alone: totals that
restart on resume, and `assistant.usage`.
"""
