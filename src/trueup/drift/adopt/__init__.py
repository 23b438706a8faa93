"""Changes the code to answer drift: chooses among the possible edits, and proves them with a plan.

The problem. `drift.origins` can name the lines that set a value, but not whether changing one is safe. A
variable's default may feed twenty resources, and an edit that settles one finding may replace a database.
Reading the code can't tell, since providers have a say in what a change means.

The idea. Plan the edited code, and compare that plan with the one from before the edit. `answers` gives
each finding its candidates: new values, an `ignore_changes` entry (`ignoring`), or an import with a new
block (`importing`). A new block is given its parts (`family`), its arguments (`describing`), its references
(`linking`), its file (`placing`) and its environment (`confining`). `candidate_queue` keeps one finding's
place among its candidates.

A plan is slow, so `search` tries the current candidates of all findings in one (`trial`), and `verdict`
lists what is wrong with the result. Each fault is traced back to the edits that caused it, and only those
findings move on to their next candidate. When no edit can be blamed, the batch is halved. A finding that
runs out of candidates is refused, with the chain that was followed and the reason.

The invariants.

- An edit is offered only after a plan with it, and with every edit accepted before it, was judged sound.
- Sound means that the finding's drift is gone and that nothing else changes. That includes what a plan
  doesn't show: the inputs of unknown values (`unknowns`), data sources, provisioners and providers'
  settings. Only when a deleted object is taken out of the code may what referred to it be updated.
- Edits are tried in memory. A trial writes no file and no state, and applies nothing.
- When in doubt, refuse. A refusal costs a person a few minutes, and a wrong edit may cost them an object.
"""
