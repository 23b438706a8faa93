"""Finds what the code doesn't account for in the real objects, and reverts, adopts or ignores it.

The problem. A plan shows that the code and an object differ, but not which of them moved. If the code did,
the difference is an edit that waits for an apply. If the object did, someone changed it by hand, and a person
should hear of it. The state can't settle this for long, since every refresh copies the objects into it.

The idea. Each object has a *baseline*: its value when the code last accounted for it. That is what the state
holds, except where `trueup.run.baseline` remembers what a refresh overwrote. One plan (`detect`) gives an
`Observation` of each instance, with the code, the baseline and the live object kept apart, and the provider
is asked what the code would do to each of the two values. Where they differ, the `Kind` of a finding follows:

    the code agrees with   the baseline: changed    the live value: settled    neither: conflict

Where they don't and the code would change them, the finding is only `unapplied`. A rule, an attachment or a
record has a resource of its own, and needs no baseline: it is drift if the state of no root has it.

`revert` and `adopt` answer findings, `reports` shows them, and `watch` checks again and again. `remembering`
keeps the baselines of what a watch has seen, and of what an answer has put in the state.

The invariants.

- A finding ends only when the object is put back, the code being checked has it, or it is ignored.
- An edit to the code is never called a hand change. So a value that another tool stored, and that trueup
  never saw differ from the state, is taken for that tool's apply.
- A check takes no lock and writes nothing. Only applies, answers and the watch write the baselines.
- A check that could not read everything says so, and clears no finding.
"""
