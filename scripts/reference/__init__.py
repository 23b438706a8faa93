"""Generates the pages of `docs/reference/` from the code. `make reference` writes them.

| Page | Made from |
| --- | --- |
| `commands.md` | The table of commands, and each command's help |
| `settings.md` | The dataclasses of `trueup.config.settings.file`, and their docstrings |
| `json.md` | The JSON Schemas in `trueup/schemas/`, and their descriptions |
| `knowledge.md` | The tables of `trueup.knowledge` |

`tests/test_reference.py` fails while a page is stale, or a setting or a JSON field has no description.
"""
