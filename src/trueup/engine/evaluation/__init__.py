"""The evaluator that validate, plan, apply and console share. Start at `walk.py`.

A cell is a memoised task for one node in one module instance, which is a `Frame`. It awaits the cells that
its expressions name, then evaluates without awaiting. Each module input and output is a node, so modules may
feed each other. A block's tuple or map of instances is built once and shared, so `a[k]` is one look-up and
time grows linearly.

Each operation is a subclass of `Walk`, and they differ mainly in the value of a resource instance, which
they are given as a `Subject`. Only the engine subclasses it. These hold in every walk:

- An error is collected where it happens, and the cells that need it are skipped in silence.
- A provider call that has begun is waited for, even after an error or a cancellation.
- Values lose their marks on the way to a provider, and `reading.with_marks` puts them back on the reply.
"""
