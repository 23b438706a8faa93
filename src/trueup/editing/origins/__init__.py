"""Follows a value back to where the code sets it, and finds the edits there that would give another.

The problem. A resource's argument is seldom a literal. It comes through variables, locals, module calls,
`merge` and `for`, and the line that a person would change may be in another file. Evaluation runs from the
code to the value. Reporting and adopting drift need the opposite direction.

The idea. The difference between a configured value and a live one is broken into goals (`differences`). A
goal is one small change at a path, such as "set the key `Owner` to this" (`goals`). The goal is then
carried backwards through the syntax, and each expression restates it for the expression that feeds it:
what is wanted of `local.tags["a"]` is wanted of `local.tags`, one key further in. `blocks` starts such a
walk at a resource's body, `removal` starts it at a `count` or `for_each`, and `trace` is the walk itself.
It hands some kinds of expression to a file of their own, which sees it as a `walker`: `choices` has
conditionals and tables, `lists` has `concat` and its like, `texts` has templates and files,
`repeated_text` has their loops, `rendered` has policy documents, and `pointing` finds a reference to write
in place of another.

A walk yields edit candidates, best first (`trail`). Each holds the hops that led to it, and either the
edits that would meet the goal or the reason why the walk can go no further. An edit is a place in a file
with a goal for it (`edits`), and becomes text only when it is written (`writing`, `fixed_text`,
`documents`, `json_code`).

The invariants.

- Nothing here writes a file or calls a provider. Values come from a plan that has already been made.
- An edit keeps the code's meaning: a switch is flipped before a branch is edited, and a list's elements are
  told apart by identity (`pairing`), so that each keeps its references.
- A candidate is a guess. It may change other resources, or fail to plan, and `drift.adopt` proves it
  before anyone sees it. A walk may therefore offer too much, but must say why when it offers nothing.
- Walks are lazy, since the first candidate usually serves and a large map has very many.
- A hop's label and a dead end's reason hold names and never values, since code may hold a secret.
"""
