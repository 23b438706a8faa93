"""The places where state can be kept, with a module or a folder for each vendor.

A backend only stores bytes and takes a lock, exactly where and how Terraform and OpenTofu do. The journal,
the history, heartbeats, retries and encryption are built on top of it, once for all backends.

To add one:

1. Write a module that is a `BackendModule`. `state/backend.py` declares that and the protocols below it,
   and `gcs/backend.py` is a short example.
2. List it in `_MODULES` in `choice.py`, and take its name out of `_PEERS_ONLY` there.
3. If it needs a vendor's library, add an extra to `pyproject.toml`, and import the library in `connect`.
4. Run the tests of `tests/state/contract` against a real server, as each file in `tests/state/backends` does.
5. Describe it in `docs/backends.md`.
"""
