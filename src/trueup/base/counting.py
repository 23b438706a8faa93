"""A number with its noun, for a message."""


def counted(count: int, noun: str) -> str:
    """Such as "1 object" or "2 objects"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
