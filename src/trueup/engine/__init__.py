"""Validating, planning and applying a configuration.

Each operation is a file here, such as `plan.py`, and takes a `Run`. The engine prints nothing and knows no
backend: it emits `events`, and an apply records through the `Recorder` that it is given. A plan, in
`changes.py`, is plain data, and it is all that passes from planning to applying.

The operations are built from these packages. Each imports only from those listed after it.

- `applying` orders a plan's changes and carries them out.
- `planning` works out the change for each instance.
- `evaluation` is the walk over the graph that every operation shares.
- `graph` holds the blocks and what each needs, and `calls` is the one way to a configured provider.

A new `lifecycle` argument is read in `config/blocks/lifecycle.py`, into `ResourceBlock`. If it holds
references, `graph/link.py` must link them. It takes effect in `planning`: see that package for where. If it
changes the order of an apply, it also needs a rule in `applying/order.py`, and if it must outlive its block,
a place in state, as `create_before_destroy` has.
"""
