"""Seeds, as a command line gives them."""


def seed_list(text):
    """A range such as `0:1000`, or a list such as `3,17`."""
    if ":" in text:
        return range(*map(int, text.split(":")))
    return [int(seed) for seed in text.split(",")]
