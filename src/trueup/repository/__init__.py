"""The repository as a whole: which environments it has, and how each one is opened.

An environment is a root with a workspace, variable files and backend settings. `environments.py` finds them
from the files alone, `opening.py` makes a `Root` of one, and `project.py` says where the repository begins
for a command that runs in a single root.
"""
