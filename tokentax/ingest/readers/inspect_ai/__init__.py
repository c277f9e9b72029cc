"""Inspect's evaluation logs, as one JSON document or as the files of an `.eval` archive.

A scorer's calls are side calls. Checked against 0.3.299 with its mock model. From documentation or source alone:
subagents, older layouts and tiers.
"""
