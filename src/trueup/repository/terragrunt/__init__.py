"""Terragrunt's units as the roots of a stack. `trueup.run.terragrunt` has what a single unit needs.

`units` has Terragrunt list them in order. To run one, Terragrunt copies its source, generates files,
runs its hooks and starts the tool. `handover` gives it a stand-in for that tool, which reports its folder,
environment and arguments and then waits. trueup does the work meanwhile, and Terragrunt then goes on to its
later hooks. So whatever a unit's files say takes effect because Terragrunt itself does it.
"""
