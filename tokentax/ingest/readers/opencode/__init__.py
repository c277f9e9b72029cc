"""OpenCode 1.x and 2.x: exports, printed events, the SQLite store, and the JSON files that came before it.

A 2.x export of an early session counts its reasoning twice, since nothing in it shows that output included that.

Checked against 1.19.5 and 2.2.5 on a mock server. From documentation or source alone: the older JSON files.
"""
