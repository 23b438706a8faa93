"""What is secret in a run, and keeping it out of the text that leaves.

The problem
-----------
The language marks a value as sensitive, and the mark follows it through expressions. But marks get lost.
`terraform_remote_state` drops them, `terraform_data` repeats its input without them, a provider quotes an
argument in an error, and a person pastes a password into a tag. Putting the marks back is no answer: they
are stored in the state, and they decide whether an output or a `for_each` is allowed, so the same code would
plan differently here than with Terraform or OpenTofu.

The idea
--------
A run remembers the *text* of each secret that it meets, and recognises it wherever it turns up again. Each
command, call of the Python interface, job of a stack and check of a watch has one `known.Secrets`, which
`known.current()` gives to any code that runs on its behalf.

It learns where secrets come in: a sensitive variable, `sensitive()`, an attribute that a schema calls
sensitive, a state as it is decoded, another root's sensitive outputs, and a live value whose name or shape
gives it away (`appearance`). It hides at two depths:

1. A renderer passes values through `marking.traced`, which marks a *copy* wherever a secret is. The value is
   then hidden whole, at any length, before anything escapes, wraps, cuts or compares it.
2. The terminal, the report files and the webhook pass all text through `Secrets.hide`. This needs nobody's
   care, so it covers a command that was written without a thought for secrets. It can't tell a value from
   prose, so it leaves alone a word that trueup itself uses, or that is only a part of a sensitive object,
   such as a user's name. Where the text is someone else's, such as a provider's, those are hidden too.

Code is the third exit. `edits.adds_secret` stands before every edit, and an edit that fails it is not made.

Invariants
----------
- Nothing here reaches the engine's own values. What plans, what is stored, and the peers' JSON formats are
  the same whatever is known.
- What is asked for by name is shown: `output NAME`, `state pull`, `-show-sensitive`, and whatever went
  through `nonsensitive()`. Such output leaves by `Terminal.reveal`. No edit writes a secret even then.
- What the code spells out in a place that is not secret stays readable, even if a secret equals it, and so do
  addresses. Otherwise one Kubernetes Secret that holds its namespace's name would blank the whole report.
- The cost is linear in the secrets and in the text. Nothing is indexed until there is a secret, and the code
  is not looked at until one has been found in some text.

A secret that was hashed, encrypted or cut up after it lost its mark is not recognised.
"""
