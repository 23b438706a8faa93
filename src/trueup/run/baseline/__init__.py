"""Remembers what the code last accounted for, wherever a refresh has since overwritten it in the state.

The problem. A change made by hand shows as a difference between the state and the real object, until any
refresh copies it into the state. From then on it looks exactly like an edit to the code that was never
applied, or, if the code doesn't set that attribute, like nothing at all.

The idea. An object's *baseline* is the object as the code last accounted for it. It is nearly always what the
state holds, so only the exceptions are kept: each is a `Departure`, the old value at one path. Undoing an
object's departures, newest first, turns the state's value back into the baseline. `record` stores them beside
the state, and `applying` keeps them through an apply. `trueup.drift` reads them, and adds those that a watch
has seen or an answer has taken into the state.

The invariants.

- A departure is stored before the state that it corrects, and is harmless until that state is stored.
- Other tools change the state without a word, so a departure is checked whenever it is used: see `Holds`.
- The record holds no secret. It has a short digest in the place of each, by which the code's is recognized.
- Without drift there is no record, and an apply pays one read for it.
"""
