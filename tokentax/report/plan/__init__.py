"""Show a plan: masked, in words, in a terminal and in Markdown. The HTML report has a template for it."""
