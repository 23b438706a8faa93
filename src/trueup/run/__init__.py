"""A root folder as a whole: lock its state, recover it, run the engine, and save.

A command makes a `Root` (`root.py`) from a `RunRequest`, and its `Code` (`code.py`) is read only once. To
plan, apply or try an edit, it opens a `Session` (`session.py`), which holds the providers and the lock.
"""
