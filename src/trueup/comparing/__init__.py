"""Planning with trueup and with a team's own Terraform or OpenTofu, to see whether the plans agree.

Both plan in the root's own folder, so that they read the same files, plugins, backend and cloud. Neither
takes the lock or stores anything, and the other tool's saved plan lives only in a private temporary folder.

Some values differ from one plan to the next whoever makes it: a clock, a token, an object that a colleague
changes meanwhile. So the other tool plans first, and, if the plans then differ, once more. trueup's plan lies
between those two in time, and a place where they disagree with each other is not held against it.

- `plans` compares two plans in the JSON format that all three print. It is pure, and knows neither tool.
- `tool` runs the other program.
- `comparison` takes the turns.
- `report` shows the result, without its secrets.
"""
