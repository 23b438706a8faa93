"""Turns an edit to shared code into one that holds for this environment alone.

`editing.origins` finds where a value comes from. If other environments read that place too, a person would
not change it there. They would give this environment a value of its own, as near to it as the code allows:

- A root's variable whose default or file is shared gets a value in a file of this environment's own.
- A literal becomes a variable with the old value as its default, so that nobody else sees a change. It is set
  at the call, or handed on through as many calls as are shared too, and in the end set like any variable.
- Where only one instance of a block is to change, the variable is a map by the instances' keys, or one more
  optional attribute of the objects that the `for_each` goes through.
- What is only added, a key, an element or a nested block, comes from a variable that is empty by default.
- A nested block that is gone becomes a `dynamic` one, behind a switch that is on by default.
- A deleted object whose block has no `count` gets such a switch in its `lifecycle`, if only OpenTofu runs it.
- A plain value in a template file becomes a variable of the template, and is then treated as a literal.
- A root that workspaces share, with no variables file for this one, picks the value by `terraform.workspace`.

`sites.py` says which expression an edit changes and into what, and `literals.py` what variable can stand
there. `own_values.py` says where a root's variable can be set, `places.py` writes the parts, and
`candidates.py` puts them together. `nested.py` and `templates.py` have what is particular to those two.
Like any candidate, each is only a guess until it has been proved, here and in the other environments.
"""
