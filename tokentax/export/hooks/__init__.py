"""Rules as hooks for Claude Code and Codex.

`events`, `journal`, `commands` and `host` are copied into the generated script, after the engine. So they use only the
standard library and the engine, and share no top-level name with it. Most events run no command, so what is slow to
import is imported where it is used.
"""
