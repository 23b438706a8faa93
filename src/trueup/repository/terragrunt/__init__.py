"""Terragrunt's units as environments. The real `terragrunt` evaluates its own files, and nothing here does.

Running a unit. Terragrunt copies the unit's source, writes its generated files, runs its hooks and starts the
tool. `handover` gives it a stand-in for that tool, which reports its folder, environment and arguments and
then waits. trueup does the work meanwhile, and Terragrunt goes on to its later hooks.

Asking what if. An edit has to be judged before it is written, and in units whose credentials are not at hand.
So `rendering` runs `terragrunt render` in a `mirror`: a scratch tree of links to the repository, in which
Terragrunt's own files are copies. `sealing` takes out of those copies whatever would reach outside, such as a
dependency's outputs, and leaves a mark that changes whenever the real value could.

Finding the real files. `copy` leads from a file in Terragrunt's throwaway copy back to its original.

A rendering may hold secrets, so it is kept in memory, and no message quotes it.
"""
