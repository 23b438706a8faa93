"""Each rule, under the words that begin its row in docs/compatibility.md."""

RULES = {}
"""Each takes a difference and the round that it is from, and says whether it is this one."""


def row(words):
    return lambda rule: RULES.setdefault(words, rule)
