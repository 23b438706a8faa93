"""The reference pages say what the code says, and the code describes all that they list."""

import pytest
from msgspec import Struct

from scripts.reference import json_formats, settings
from scripts.reference.markdown import Undescribed
from scripts.reference.pages import FOLDER, SECTIONS, page_text
from trueup.base.workdir import Workdir
from trueup.cli.table import COMMANDS
from trueup.config.settings.file import load_settings
from trueup.config.settings.records import declared_fields


@pytest.mark.parametrize("name", SECTIONS)
def test_page_is_current(name):
    is_current = (FOLDER / name).read_text(encoding="utf-8") == page_text(name)
    assert is_current, f'docs/reference/{name} is stale. Run "make reference".'


def test_each_flag_is_in_its_commands_section_or_in_a_group_that_it_links_to():
    _, *sections = (
        (FOLDER / "commands.md").read_text(encoding="utf-8").replace("\n### ", "\n## ").split("\n## ")
    )
    texts = {section.partition("\n")[0].lower(): section for section in sections}
    for name, entry in COMMANDS.items():
        if command := entry.load():
            groups = [text for title, text in texts.items() if f"[{title}]" in texts[name]]
            reachable = "".join([texts[name], *groups]).replace("=", "`")
            assert [flag.name for flag in command.flags if f"`-{flag.name}`" not in reachable] == [], name


def test_the_example_of_settings_is_valid(tmp_path):
    (tmp_path / "trueup.hcl").write_text(settings.EXAMPLE)
    assert load_settings(Workdir(tmp_path, {}, tmp_path)).limits[0].concurrency == 1


class Quota(Struct):
    """A block."""

    described: str
    """A key."""
    bare: str


class File(Struct):
    quota: Quota


def test_a_setting_needs_a_description():
    with pytest.raises(Undescribed, match="for bare in Quota"):
        list(settings.block_sections(declared_fields(File)[0], []))


def test_a_json_field_needs_a_description():
    rows = {"description": "Rows.", "items": {"$ref": "#/$defs/row"}}
    row = {"oneOf": [{"properties": {"bare": {"type": "string"}}}]}
    with pytest.raises(Undescribed, match=r"rows\[\]\.bare"):
        json_formats.fields_of({"title": "example", "properties": {"rows": rows}, "$defs": {"row": row}})
