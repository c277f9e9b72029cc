"""Hide secret-looking values, and make trace text harmless to print.

A secret is told by its own shape, by the name that it is given, or by its place in a command. Every pattern is
anchored at the start of a word or bounded in length, so the time taken is linear in the text.

The rule sets of secret scanners look for vendors' keys in source files. Traces also hold plain passwords in
commands, SQL and tool arguments, which those pass over.
"""

from tokentax.masking.text import MASK, mask, printable
from tokentax.masking.values import looks_secret, mask_value

__all__ = ["MASK", "looks_secret", "mask", "mask_value", "printable"]
