"""The prompt model: a prompt is an ordered list of sized segments, of which a cache serves the unchanged start."""
