"""Carrying out a plan, for the walk in `engine/apply.py`.

An apply configures its providers afresh, evaluates again, plans each instance again, and refuses a result
that departs from the approved plan. An output that the plan knew keeps its value.

A change is one or two steps, each a put or a delete. `order.py` orders them, by the rules under "Apply order"
in docs/architecture.md. `schedule.py` holds each back until it is due, and `steps.py` makes the call. So that
no object is ever lost:

- A call starts only once its `begin` record is durable. That record is written while the final plan is made.
- A call's slot goes to the next as soon as its result is queued. Only its dependents and the word "complete"
  wait for that result to be durable. Records are written in order, so no call starts before the results that
  were queued ahead of its own record.
- A call is never cancelled, because its reply is the only copy of a new ID. The first Ctrl-C stops
  scheduling, asks providers to stop, and waits. The second exits, and the journal has the rest.
"""
