"""The `kubernetes` backend.

`access` signs in, `api` makes the requests, and `backend` has the layout. `staged` keeps a state that spans
several Secrets whole.
"""
