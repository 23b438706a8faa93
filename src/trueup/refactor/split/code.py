"""The text of both roots' files after a split."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from trueup.base.diagnostics import Source, error
from trueup.base.workdir import Workdir
from trueup.config.settings.file import FILE_NAME as SETTINGS_FILE
from trueup.config.settings.file import load_settings
from trueup.editing.copies import refuse_throwaway_copy
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.tree import Block, NativeBody
from trueup.hcl.writing.edit import Edit, Editor
from trueup.refactor.split import settings
from trueup.refactor.split.cut import Cut
from trueup.refactor.split.division import Objects
from trueup.refactor.split.excerpt import excerpt
from trueup.refactor.split.exports import Crossings, Export, unused
from trueup.refactor.split.items import SETTINGS, Entry, Inventory, Item, attributes_in
from trueup.refactor.split.location import as_read_from
from trueup.refactor.split.paths import Paths
from trueup.refactor.split.values import value_files, with_only
from trueup.run.edit_record import is_writable
from trueup.run.root import Root
from trueup.state.backends.choice import BackendChoice

_OUTPUTS_FILE = "outputs.tf"
_LINK_FILE = "remote_state.tf"
_IGNORE_FILE = ".gitignore"


@dataclass
class SplitCode:
    new: dict[str, str] = field(default_factory=dict)
    old: dict[str, str] = field(default_factory=dict)
    """Only the files that change. One with no text is to be deleted."""
    copies: set[str] = field(default_factory=set)
    """The files that the new root gets as they are."""
    read: set[str] = field(default_factory=set)
    """Others that a function reads today, and that the new root may turn out to need."""
    providers: set[str] = field(default_factory=set)
    """Those of the copies that are providers in Python."""
    data_source: str = ""
    """The name of the `terraform_remote_state`, if one root reads the other."""
    exports: list[Export] = field(default_factory=list)


class Writer:
    def __init__(self, root: Root, inventory: Inventory, cut: Cut, destination: Workdir) -> None:
        self._root, self._inventory, self._cut, self._destination = root, inventory, cut, destination
        self._code = SplitCode()
        self._edits: dict[bool, defaultdict[str, list[Edit]]] = {
            True: defaultdict(list),
            False: defaultdict(list),
        }
        """For the new root and for the old, by file."""

    def write(
        self, scope: Scope, objects: Objects, read: Iterable[str], old: BackendChoice, new: BackendChoice
    ) -> SplitCode:
        """`scope` has the state's values, `objects` go to the new root, and a plan has `read` these files."""
        code, cut = self._code, self._cut
        self._refuse_json()
        paths = Paths(self._root.workdir.root, self._destination.root, scope, objects)
        self._rebase(paths)
        crossings = self._cross(scope) if cut.new_reads_old or cut.old_reads_new else None
        self._edit_settings(old, new)
        self._divide_files()
        if crossings:
            self._join(crossings, old if cut.new_reads_old else new)
        self._divide_values()
        self._keep_guards(paths)
        code.copies = (paths.copies | code.providers) - code.new.keys()
        code.read = set(paths.files(read))
        self._refuse_shared_files()
        return code

    def _new_entries(self) -> Iterable[tuple[Entry, Item]]:
        return ((entry, item) for entry, item in self._inventory.items.items() if item in self._cut.new)

    def _add(self, is_new: bool, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self._edits[is_new][edit.span.source.name].append(edit)

    def _refuse_json(self) -> None:
        cut, needs = self._cut, self._inventory.needs
        for entry, item in self._inventory.items.items():
            if entry.span.source.name.endswith(".json") and (
                item in cut.new or cut.named & needs[item].keys()
            ):
                detail = (
                    f"The split has to copy or edit {item}, which {entry.span.source.name} has in the JSON "
                    "syntax. Write it in a .tf file first."
                )
                raise error("Can't split a file in JSON", detail)

    def _rebase(self, paths: Paths) -> None:
        for entry, item in self._new_entries():
            called = self._inventory.config.children[item.name] if item.kind == "module" else None
            for attribute in attributes_in(entry) if item != SETTINGS else ():
                if called and called.call and attribute.name == "source":
                    is_effective = attribute.expr.span.text == called.call.source.span.text
                    self._add(True, paths.of_call(called, attribute.expr) if is_effective else ())
                else:
                    self._add(True, paths.of_attribute(attribute))

    def _cross(self, scope: Scope) -> Crossings:
        cut, is_new = self._cut, self._cut.new_reads_old
        folder = self._root.workdir.root if is_new else self._destination.root
        taken = {
            each.name for each in self._inventory.module.resources if each.type == "terraform_remote_state"
        }
        name = unused(re.sub(r"^(?=\d|$)|[^A-Za-z0-9_]", "_", folder.name), taken)
        reader, writer = (cut.new, cut.old) if is_new else (cut.old, cut.new)
        crossings = Crossings(self._inventory, reader, writer, name, scope)
        self._code.data_source, self._code.exports = name, list(crossings.exports.values())
        self._add(is_new, crossings.edits)
        return crossings

    def _edit_settings(self, old: BackendChoice, new: BackendChoice) -> None:
        providers = settings.providers_used(self._inventory, self._cut.new)
        for entry, item in self._new_entries():
            if item == SETTINGS and isinstance(entry, Block):
                blocks = {is_new: settings.SettingsBlock(entry) for is_new in (True, False)}
                blocks[True].require_only(providers)
                blocks[True].point_at(old, new)
                if self._code.data_source:
                    blocks[self._cut.new_reads_old].decrypt(self._code.data_source)
                for is_new, block in blocks.items():
                    self._add(is_new, [block.edit()])

    def _divide_files(self) -> None:
        for file in self._inventory.files:
            if not isinstance(file.body, NativeBody):
                continue
            old_items = self._cut.old
            if self._is_link(file.name):
                # Other roots may share it, and a variable that is left in it does no harm.
                old_items = old_items | {item for item in self._cut.new if item.kind == "var"}
            old = self._excerpt(file.name, file.body, old_items, False, loose_comments=True)
            if new := self._excerpt(file.name, file.body, self._cut.new, True, loose_comments=not old):
                self._code.new[file.name] = new
            if (new or self._edits[False][file.name]) and old != file.body.span.source.text:
                self._code.old[file.name] = old

    def _excerpt(
        self, name: str, body: NativeBody, items: Collection[Item], is_new: bool, loose_comments: bool
    ) -> str:
        of = self._inventory.items
        edits = self._edits[is_new][name]
        return excerpt(body, lambda entry: of[entry] in items, edits, loose_comments=loose_comments)

    def _join(self, crossings: Crossings, backend: BackendChoice) -> None:
        code, is_new = self._code, self._cut.new_reads_old
        old, new = self._root.workdir.root, self._destination.root
        config = as_read_from(*((new, old) if is_new else (old, new)), backend, self._root.workspace)
        nulls = [each.name for each in code.exports if each.value.is_null]
        link = settings.data_source_block(code.data_source, backend.type, config, self._root.workspace, nulls)
        self._append(is_new, _LINK_FILE, [link, crossings.locals_block()])
        self._append(not is_new, _OUTPUTS_FILE, [each.block for each in code.exports if not each.is_declared])

    def _append(self, is_new: bool, name: str, blocks: list[str]) -> None:
        if not any(blocks):
            return
        files = self._inventory.module.files
        name = hiding if (hiding := f"{name.removesuffix('.tf')}.tofu") in files else name
        texts = self._code.new if is_new else self._code.old
        exists = not is_new and name in files
        source = Source(name, texts.get(name, self._root.files.read(name).text if exists else ""))
        editor, body = Editor(source), parse_body(source)
        for block in filter(None, blocks):
            editor.append_block(body, block)
        texts[name] = editor.text()

    def _divide_values(self) -> None:
        taken = {item.name for item in self._cut.new if item.kind == "var"}
        gone = {name for name in taken if Item("var", name) not in self._cut.old}
        for name in value_files(self._root) if taken else ():
            source = self._root.files.peek(name)
            if new := with_only(source, taken, is_original=False):
                self._code.new[name] = new
            old = with_only(source, gone, is_original=True)
            if new and old != source.text and not self._is_link(name):
                # Scripts name these files, so one with no values left is still there.
                self._code.old[name] = old or ("{}\n" if name.endswith(".json") else "\n")

    def _keep_guards(self, paths: Paths) -> None:
        """The same settings, and the same files kept out of git, since copied values may be secret."""
        new, inherited = self._destination.root, load_settings(self._destination).files
        lost = [file for file in self._root.settings.files if file not in inherited]
        if lost and not (new / SETTINGS_FILE).exists():
            self._code.new[SETTINGS_FILE] = settings.rebased_settings(lost[0].path, new)
            if len(lost) > 1:
                names = " and ".join(os.path.relpath(file.path, self._root.workdir.root) for file in lost)
                raise error(
                    "The new root would lose settings",
                    f"{names} hold for this root, and would not for the new one. Choose a folder below "
                    f"the last of them, or first write a {SETTINGS_FILE} in the new one with what it needs.",
                )
        for provider in self._root.settings.providers:
            module = re.split("[.:]", provider.python)[0]
            self._code.providers.update(paths.matching(f"{module}.py"), paths.matching(module))
        if not (new / _IGNORE_FILE).exists():
            paths.copies.update(paths.matching(_IGNORE_FILE))

    def _is_link(self, name: str) -> bool:
        return (self._root.workdir.root / name).is_symlink()

    def _refuse_shared_files(self) -> None:
        for name in self._code.old:
            refuse_throwaway_copy(self._root.workdir, name)
            path = self._root.workdir.root / name
            if self._is_link(name):
                fault = "is a link, so other roots may share it. Put a copy in its place"
            elif path.suffix == ".tofu" and path.with_suffix(".tf").exists():
                fault = f"hides {path.stem}.tf, which would keep what is moved. Merge the two"
            elif path.exists() and not is_writable(path):
                fault = "is read-only. Make it writable"
            else:
                continue
            raise error("Can't edit this file", f"{name} {fault}, and run this again.")
