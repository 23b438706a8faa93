"""One command's use of a state, from taking the lock to letting it go.

A session decides what is stored, and in which order: the state (`writer.py`), then its version in the history
(`history_keeper.py`), then the list of unsettled objects, and only then is the journal replaced or removed
(`journal_keeper.py`). A run that dies between any two of those steps loses nothing.
"""
