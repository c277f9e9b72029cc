"""Rules as hooks for Claude Code and Codex.

`transcript`, `events`, `journal`, `commands` and `host` are copied into the generated script, after the engine. So they
use only the standard library and what is copied with them, and share no top-level name with it. Most events run no
command, so what is slow to import is imported where it is used.
"""
