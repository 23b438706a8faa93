"""Working out the change for each instance. Start at `planner.py`, or for a destroy, `destroying.py`.

A `Draft` makes the moves and takes the selection that `-target` asks for. The walk then refreshes or imports
each object, and `diff.py` asks its provider what the configuration would do to it. References to the instance
see that planned value. An object that no block has claimed by the end is surplus, which `leftovers.py`
concludes only if every selected block was planned. A plan changes neither an object nor the state that it was
given, and one that failed can be shown but never applied.

`Planner` is final. A caller that wants another kind of plan, as drift does, passes `hooks.Hooks`.

A `lifecycle` argument that shapes the planned value, as `ignore_changes` does, belongs in `diff.py`, which an
apply runs again. It must also join `trial.plan_question`, or a trial would reuse an answer that no longer
holds. One that forces a replacement belongs in `Planner._reason_to_replace`, and one that guards a delete in
`deleting.py`.
"""
