"""Shows what an edit would do to the other environments that read the edited files.

The problem. A plan proves an edit in one root, one workspace and one set of variables, but code is shared.
Taking a deleted table out of dev's code must not make prod destroy its own. Prod can't be planned to find
out, since whoever works on dev seldom has its credentials.

The idea. A plan follows from the code's values, the state and the real objects. An edit touches only the
first. So if the code gives every object the same arguments before and after, the plan is the same, whatever
it is. `outline.py` works out those arguments with no provider, state or `init`. What only a plan could tell,
such as another resource's ID, stays a term (`terms.py`): the expression that makes it, over the terms that
it is made from (`symbolic.py`). `proof.py` compares the two outlines.

The invariants.

- Two unknown values are alike only if they come from the same expression over alike inputs.
- An environment that can't be evaluated is never taken to be unchanged. It blocks the edits to what it reads.
- What is reported holds addresses and names, and never a value.
"""

from trueup.editing.sharing.effects import Effect, effects_text
from trueup.editing.sharing.proof import Sharing

__all__ = ["Effect", "Sharing", "effects_text"]
