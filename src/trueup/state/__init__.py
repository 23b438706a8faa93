"""State: its file format, and the backends, locks, journal and history that keep it.

A backend (`backend.py`) gives each workspace a `StateFile`, which holds the state and its lock as the peers
keep them, and beside it a `Sidecar`, which holds trueup's own records. A `StateBundle` reads the two
together. Callers hold a `StateStore`, which reads without the lock, and opens a `StateSession` to write.

`setup` opens the backend that a root has chosen. `backends` says how to add one, `session` in which order
things are written, and `journal` how a killed run loses nothing.
"""
