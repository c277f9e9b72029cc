"""Qwen Code's chats and its printed output.

Checked against 0.15.10 and 0.24.4 on a mock OpenAI-compatible server, for chats and `stream-json`. From documentation
or source alone: rewinds.
"""
