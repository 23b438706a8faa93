"""The journal: what an apply has done since the state was last written.

The problem
-----------
A provider's reply is the only copy of a new object's ID, and the process can die at any moment. Writing the
whole state after each reply would cost time in proportion to the state's size, and would still say nothing
of a request that was sent and never answered.

The idea
--------
An apply writes two small records for each provider call. A `Begin` comes before the request, and a `Commit`
holds what the provider reported. Records that wait together share one write (`group_commit.py`). About two
seconds after a result, the whole state is written as a *checkpoint*, and the journal starts again on top of
it (`session/journal_keeper.py`). An apply that ends saves its state and removes its journal, so a journal
that the next run finds tells of one that died. What that run does depends on the stored state:

- It is the one that the journal *extends*, with the same lineage and serial: every change is replayed.
- Another tool has written it since: the objects that the dead run created are merged in, where that
  overwrites nothing. A refresh finds the updates and the deletes.
- It is unrelated, or the journal was copied with its folder: nothing is taken in without being asked for.

Whatever is left over is *unsettled* (`unsettled.py`): a finished object that could not be merged, or a
create whose outcome nobody knows. Every plan names those until they are imported or dismissed.

The invariants
--------------
1. No call that could change a real object starts before its `Begin` is durable, and once a write has failed,
   no call starts at all.
2. Nothing depends on a result, and nobody is told of it, before its `Commit` is durable.
3. A journal is replaced or removed only after the state and the list of unsettled objects hold all that it
   did. A run that dies in between leaves a journal that adds nothing when it is read again.
4. A journal that exists and can't be read is never taken for an absent one.
5. A create ends in one of three ways: with an object, with evidence that it made none, or in doubt.
"""
