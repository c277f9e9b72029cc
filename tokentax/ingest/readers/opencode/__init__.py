"""OpenCode 1.x and 2.x: exports, printed events, the SQLite store, and the JSON files that came before it."""
