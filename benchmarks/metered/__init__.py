"""Hold a plan's prediction to a meter: record a real client, plan, apply the written settings, and run it again.

Nothing here imports tokentax. The meter has its own token count, cache and prices, so that it can disagree.
"""
