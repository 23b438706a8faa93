"""What schemas leave unsaid about each provider, kept as data apart from the logic that uses it.

Each provider has a folder with up to three tables:

- `drift.py` holds one `Knowledge`: what is noise, what is risky, what belongs to what, and what can't be
  seen. `model.py` and `parts.py` explain each kind of fact, and `conditions.py` has the tests that hazards
  are made of. `postgresql/drift.py` is a short example.
- `lint.py` says how objects are named, and which must wait for which.
- `errors.py` lists the errors that pass once the cloud has caught up with itself.

To add a fact, add a row. To add a provider:

1. Make a folder, say `example/`. In its `drift.py`, call the `Knowledge` after the folder: `EXAMPLE`.
2. Name the folder in `table.py`, which imports it only for a root that uses the provider. The `lint.py` and
   `errors.py` beside this file gather the tables of those names.
3. Apply some objects, check that `trueup drift` is quiet, and change them by hand. Keep that as a case in
   `tests/conformance/promises/`, and add the provider to `docs/drift-knowledge.md`.

Users add facts in `trueup.hcl`, which `extending.py` turns into the same data.
"""
