"""The reference pages, by the path of each."""

from pathlib import Path

from scripts.reference import commands, json_formats, knowledge, settings

FOLDER = Path(__file__).parents[2] / "docs/reference"
SECTIONS = {
    "commands.md": commands.sections,
    "settings.md": settings.sections,
    "json.md": json_formats.sections,
    "knowledge.md": knowledge.sections,
}
_NOTICE = "<!-- `make reference` generates this page from the code. An edit made here will be lost. -->"


def page_text(name: str) -> str:
    return "\n\n".join([_NOTICE, *SECTIONS[name]()]) + "\n"
