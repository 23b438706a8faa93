import os
import shutil
from pathlib import Path

import pytest

from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.config.settings.terragrunt import MARKER_FILE
from trueup.run.edit_record import FileChange, recover_edit, write_changes
from trueup.run.root import Root

CHANGES = [
    FileChange("a.tf", "a = 1\n", "a = 22\n"),
    FileChange("new.tf", None, "c = 3\n"),
    FileChange("linked.tf", "l = 11\n", "l = 2\n"),
    FileChange("z.tf", "z = 1\n", "z = 2\n"),
]
BEFORE = {name: before for name, before, _ in CHANGES if before}
AFTER = {name: after for name, _, after in CHANGES}


def prepared(root):
    root.mkdir()
    for name, text in BEFORE.items():
        (root / name).write_text(text)
    os.link(root / "linked.tf", root.with_suffix(".link"))
    return root


def killed(root, when):
    """Whether an edit was ended, with no tidying up, at a moment at which it writes or syncs."""
    if child := os.fork():
        return bool(os.waitpid(child, 0)[1])
    try:
        for name in "fsync", "fdatasync", "replace", "rmdir":
            call = getattr(os, name)
            setattr(os, name, lambda *args, call=call: os._exit(9) if when() else call(*args))
        write_changes(root, CHANGES)
    finally:
        os._exit(0)


def recovered(root):
    warnings = []
    recover_edit(root, warnings.append)
    return {path.name: path.read_text() for path in root.iterdir() if path.is_file()}, str(warnings)


def test_a_kill_at_any_moment_leaves_all_or_none(tmp_path):
    outcomes = []
    for moment in range(100):
        root, countdown = prepared(tmp_path / str(moment)), iter([False] * moment)
        was_killed = killed(root, lambda countdown=countdown: next(countdown, True))
        files, _ = recovered(root)
        outcomes.append([BEFORE, AFTER].index(files))
        assert root.with_suffix(".link").read_text() == files["linked.tf"]
        assert not (root / ".trueup/unfinished-edit").exists()
        if not was_killed:
            break
    assert outcomes == sorted(outcomes) and outcomes.count(0) > 10 and outcomes.count(1) > 1


@pytest.fixture
def halfway(tmp_path):
    root = prepared(tmp_path / "root")
    assert killed(root, (root / "new.tf").exists)
    return root


@pytest.mark.parametrize(
    ("name", "text", "others"),
    [
        ("a.tf", "a  = 22\nmine = 1\n", AFTER),
        ("a.tf", "a = 7\n", BEFORE),
        ("z.tf", "z = 1\n# mine\n", BEFORE),
    ],
)
def test_the_other_files_follow_one_that_the_user_has_changed(halfway, name, text, others):
    (halfway / name).write_text(text)
    files, said = recovered(halfway)
    assert files == others | {name: text} and f"Check {name}" in said


def test_a_record_has_no_power_in_another_folder(halfway, tmp_path):
    files, said = recovered(shutil.copytree(halfway, tmp_path / "copy"))
    assert files["a.tf"] == AFTER["a.tf"] and "may be half made" in said


def test_the_first_format_opens_and_a_later_one_is_refused(halfway):
    sample = (Path(__file__).parents[1] / "formats/unfinished-edit-1.json").read_text()
    record = halfway / ".trueup/unfinished-edit/record.json"
    record.write_text(sample.replace('"version": 1', '"version": 2'))
    with pytest.raises(TrueupError, match="newer trueup"):
        recovered(halfway)
    record.write_text(sample.replace("1234567", str(halfway.stat().st_ino)))
    (halfway / "a.tf").write_text("a = 2\n")
    (halfway / "b.tf").write_text("b = 1\n")
    assert recovered(halfway)[0] == BEFORE | {"b.tf": "b = 1\n"}


def test_a_run_stops_if_terragrunt_may_have_read_half_of_an_edit(tmp_path):
    root = prepared(tmp_path / "copy")
    (root / MARKER_FILE).write_text("")
    assert killed(root, lambda: (root / "a.tf").read_text() == AFTER["a.tf"])
    with pytest.raises(TrueupError, match="half of an edit"):
        _ = Root(Workdir(root, {}, root)).files
    assert Root(Workdir(root, {}, root)).files.peek("a.tf").text == BEFORE["a.tf"]
