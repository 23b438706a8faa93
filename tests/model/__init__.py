"""A seeded model test: whatever goes wrong, no object is forgotten, made twice, or deleted unasked.

A seed is a history of steps. A step edits the code and runs a real trueup process, or a peer, against a
cloud that lives in the test and keeps the true list of objects. The provider passes each call to the test and
waits, so a failure, a signal or a kill happens at a chosen call and not at a chosen time.

`audit.py` has the invariants, and `history.py` the steps. Every history ends with the user following trueup's
advice, after which the code, the state and the cloud must agree.

    python -m tests.model --seeds 0:1000 --jobs 2
    python -m tests.model --seeds 17 --verbose

A seed fixes the edits, the commands, and which calls meet which trouble. The order of calls that don't depend
on each other is the tool's own, so what had finished before a kill can differ when a seed is played again.
"""
