"""Conversations saved as lists of OpenAI or Anthropic messages, and responses saved without their requests."""
