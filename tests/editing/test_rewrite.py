import json
import re
from pathlib import Path

import pytest

from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.editing.rewrite import Rewrite
from trueup.run.root import Root
from trueup.secrets.known import own_secrets


def edited(workdir, files):
    """A rewrite that sets every local of the root module to 2."""
    for name, text in files.items():
        (workdir.root / name).parent.mkdir(parents=True, exist_ok=True)
        (workdir.root / name).write_bytes(text.encode())
    rewrite = Rewrite(Root(workdir))
    for local in rewrite.root.config.module.locals.values():
        rewrite.editor(local.span.source).replace(local.expr, "2")
    return rewrite


def contents(workdir):
    return {path.name: path.read_bytes() for path in workdir.root.iterdir() if path.is_file()}


TWO = {"a.tf": "locals {\n  a = 1\n}\n", "b.tf": "\ufefflocals {\r\n  b = 1\r\n}"}


def test_writing_keeps_mode_line_ends_and_byte_order_mark(workdir):
    rewrite = edited(workdir, TWO)
    rewrite.append_block("new.tf", "locals {\n  c = 3\n}")
    (workdir.root / "b.tf").chmod(0o664)
    assert set(rewrite.root.code.edited(rewrite.overlay()).config.module.locals) == {"a", "b", "c"}
    assert rewrite.write() == ["a.tf", "b.tf", "new.tf"]
    wanted = {name: text.replace("1", "2").encode() for name, text in TWO.items()}
    assert contents(workdir) == wanted | {"new.tf": b"locals {\n  c = 3\n}\n"}
    assert (workdir.root / "b.tf").stat().st_mode & 0o777 == 0o664


def test_the_diff_is_unified(workdir):
    assert edited(workdir, {"a.tf": TWO["a.tf"]}).diff() == (
        "--- a/a.tf\n+++ b/a.tf\n@@ -1,3 +1,3 @@\n locals {\n-  a = 1\n+  a = 2\n }\n"
    )


def test_a_diff_that_leaves_the_root_names_its_files_from_the_top(workdir):
    (workdir.root / ".git").mkdir()
    dev = workdir.root / "envs/dev"
    files = {"a.tf": TWO["a.tf"], "../../app/b.tf": ""}
    rewrite = edited(Workdir(dev, workdir.env, dev), files)
    rewrite.append_block("../../app/b.tf", "locals {}")
    assert re.findall(r"^--- (.*)", rewrite.diff(), re.M) == ["a/app/b.tf", "a/envs/dev/a.tf"]


def test_the_diff_hides_secrets_on_the_lines_around(workdir):
    text = 'variable "pin" {\n  sensitive = true\n  default = 4711\n}\nlocals { a = 1 }\n'
    text += 'output "x" { value = ["hunter2", sensitive("plum"), "shown"] }\n'
    with own_secrets() as secrets:
        secrets.add(["hunter2"])
        diff = edited(workdir, {"a.tf": text}).diff()
    assert [word for word in ("4711", "hunter2", "plum", "shown") if word in diff] == ["shown"]


@pytest.mark.parametrize(
    ("meddle", "message"),
    [
        (lambda root: (root / "b.tf").write_text("# mine\n"), "b.tf is no longer"),
        (lambda root: (root / "b.tf").unlink(), "b.tf is no longer"),
        (lambda root: (root / "new.tf").write_text(""), "new.tf is no longer"),
        (lambda root: (root / "b.tf").chmod(0o444), "read-only"),
    ],
)
def test_nothing_is_written_if_one_file_cannot_be(workdir, meddle, message):
    rewrite = edited(workdir, TWO)
    rewrite.append_block("new.tf", "locals {}")
    meddle(workdir.root)
    before = contents(workdir)
    with pytest.raises(TrueupError, match=message):
        rewrite.write()
    assert contents(workdir) == before


def test_a_failure_half_way_is_undone(workdir, monkeypatch):
    rewrite = edited(workdir, TWO)
    rewrite.append_block("added.tf", "locals {}")
    before, replace = contents(workdir), Path.replace

    def failing(draft, target):
        if target.name == "b.tf":
            raise OSError(5, "Input/output error")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(TrueupError, match="Input/output error"):
        rewrite.write()
    assert contents(workdir) == before


def test_a_link_stays_a_link(workdir):
    (workdir.root / "a.tf").symlink_to("shared.txt")
    edited(workdir, {"shared.txt": TWO["a.tf"]}).write()
    assert (workdir.root / "a.tf").is_symlink()
    assert "a = 2" in (workdir.root / "shared.txt").read_text()


def test_a_downloaded_module_is_never_edited(workdir):
    record = {"Key": "m", "Source": "acme/net/aws", "Version": "1.0.0", "Dir": ".terraform/modules/m"}
    files = {
        "main.tf": 'module "m" {\n  source = "acme/net/aws"\n}\n',
        ".terraform/modules/modules.json": json.dumps({"Modules": [record]}),
        ".terraform/modules/m/main.tf": TWO["a.tf"],
    }
    rewrite = edited(workdir, files)
    with pytest.raises(TrueupError, match="downloaded module"):
        rewrite.editor(rewrite.root.config.children["m"].module.locals["a"].span.source)
