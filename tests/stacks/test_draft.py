import pytest

from trueup.base.diagnostics import TrueupError
from trueup.run.edit_record import FileChange, recover_edit, write_changes
from trueup.stacks.draft import Draft, Proposal


def proposal(name, before, after, is_private=True, masks=None):
    return Proposal("dev", (FileChange(name, before, after),), masks or {}, is_private)


@pytest.mark.parametrize("earlier_is_private", [True, False])
@pytest.mark.parametrize("later_is_private", [True, False])
def test_only_private_edits_may_be_proposed_side_by_side(earlier_is_private, later_is_private):
    draft, later = Draft(), proposal("b", "1", "2", later_is_private)
    draft.add(proposal("a", "1", "2", earlier_is_private))
    assert draft.outdates(later, known=0) is not (earlier_is_private and later_is_private)
    assert not draft.outdates(later, known=1)


def test_an_edit_never_overwrites_an_earlier_one():
    draft = Draft()
    draft.add(proposal("a", None, "1"))
    assert draft.outdates(proposal("a", None, "2"), known=0)
    with pytest.raises(TrueupError, match="can't be combined"):
        draft.add(proposal("a", None, "2"))
    draft.add(proposal("a", "1", "12"))
    assert draft.changes == [FileChange("a", None, "12")]


def test_a_secret_that_one_environment_knows_stays_hidden_when_another_aligns_its_line():
    draft, masks = Draft(), {("a", 'key="hunter2"'): "key = (sensitive value)"}
    draft.add(proposal("a", 'key = "hunter2"\n', 'key = "hunter2"\nb = 1\n', masks=masks))
    draft.add(proposal("a", 'key = "hunter2"\nb = 1\n', 'key    = "hunter2"\nb      = 1\nlonger = 2\n'))
    assert "hunter2" not in draft.diff() and "+longer = 2" in draft.diff()


def test_a_command_in_one_root_takes_back_a_stacks_half_written_edit(tmp_path, monkeypatch):
    for name in "dev", "prod":
        (tmp_path / name).mkdir()
        (tmp_path / name / "main.tf").write_text("old")
    with monkeypatch.context() as patch:
        # The record stays, as it would after a kill.
        patch.setattr("shutil.rmtree", lambda folder: None)
        write_changes(tmp_path, [FileChange(f"{name}/main.tf", "old", "new") for name in ("dev", "prod")])
    (tmp_path / "prod/main.tf").write_text("old")
    warnings = []
    recover_edit(tmp_path / "dev", warnings.append)
    assert (tmp_path / "dev/main.tf").read_text() == "old" and len(warnings) == 1
