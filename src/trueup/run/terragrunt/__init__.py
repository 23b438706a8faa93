"""The Terragrunt unit that a root is a copy of. The real `terragrunt` evaluates its files.

The problem. Terragrunt runs trueup in a throwaway copy of a module, with the unit's inputs in `TF_VAR_`
variables. An edit must reach the real files, and must be judged before it is written, also in units whose
credentials are not at hand.

The idea. `unit` leads from each file of the copy to its original, and gives the variables that the unit would
have after an edit. For those, `rendering` runs `terragrunt render` in a `mirror`: a scratch tree of links to
the repository, in which Terragrunt's own `files` are copies. `sealing` takes out of them whatever would
reach outside, such as a dependency's outputs, and leaves a mark that changes whenever the real value could.

Terragrunt passes secrets with nothing to mark them. `tracing` works out from the files alone where they end
up, and `passed_secrets` picks them out of what was really passed.

The invariants.

- No rendering reads a dependency's state or assumes a role.
- None runs another unit's programs, except a dependency's, which Terragrunt runs for this unit anyway.
- A rendering may hold secrets, so it is kept in memory, and no message quotes it.
"""
