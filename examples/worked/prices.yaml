# Made-up models, in dollars per million tokens.
models:
  worked-no-cache: {input: 2, output: 8}
  worked-cache: {input: 2, output: 8, cache_read: 0.20, cache_write: 2.50}
