"""Conversations saved as lists of OpenAI or Anthropic messages, and responses saved without their requests.

Bare responses have no tool results, so they give a bill and no rules. A simulated user's usage is not billed.

Checked against recorded logs in OpenAI's shape, and Gemini's and Bedrock's SDKs. From documentation or source alone:
Anthropic's and LangChain's shapes.
"""
