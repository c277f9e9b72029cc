"""OpenHands: SDK conversations with a file for each event, older event lists, and evaluation output."""
