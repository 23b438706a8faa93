"""Answering the drift of a whole repository, and writing its renames, in one command.

The problem. Environments share files, so their edits can't be found apart and merged afterwards: two edits
that are each proved alone may be wrong together. Yet a person wants one diff and one question, and nothing
may be written before the answer.

The idea. The edits gather in a `Draft`, in memory. Each environment's worker lays the draft over its code,
and proposes edits to that, proved as for a single root. `composing` takes the proposals in the stack's
order. Workers run side by side, and a proposal is made again if the draft has meanwhile changed in a way that
could matter to it. So the result is that of running one environment after another.

Each command's file has both of its sides: the errands that workers run, and the code that sends them.

The invariants.

- Every edit was proved against the code with all the edits before it.
- An edit may change another environment only if a person allowed that, or if that environment proposed the
  very same edit, and so proved it with a plan of its own.
- The files are written all or none. No state is touched before that.
"""
