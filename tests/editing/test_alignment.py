"""However a template's result is changed, the pieces that are found run together into just that text."""

import random
from contextlib import suppress

from trueup.editing.origins.alignment import Ambiguous, Piece, realigned

WORDS = ["a", "b", "ab", " ", "\n", "\n", "-", "x.y", ""]


def test_the_pieces_always_make_the_wanted_text():
    rng, answered = random.Random(0), 0
    for _ in range(3000):
        pieces = [
            Piece("".join(rng.choices(WORDS, k=rng.randint(0, 5))), rng.random() < 0.6)
            for _ in range(rng.randint(1, 5))
        ]
        wanted = "".join(piece.text for piece in pieces)
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(wanted))
            wanted = wanted[:at] + rng.choice(WORDS) + wanted[at + rng.randint(0, 2) :]
        with suppress(Ambiguous):
            if texts := realigned(pieces, wanted):
                answered += 1
                assert len(texts) == len(pieces) and "".join(texts) == wanted, (pieces, wanted)
    assert answered > 2000
