import hashlib

import pytest

from tests.support.expressions import calculate, context_in
from trueup.base.diagnostics import TrueupError
from trueup.values.json import to_plain

FILES = {
    "hello.txt": b"hello\r\n",
    "binary": b"\xff\xfe",
    "home/key": b"mine",
    "d/a.txt": b"",
    "d/.h": b"",
    "d/e/b.txt": b"",
    "greet.tpl": b"Hi ${upper(who)}!",
    "value.tpl": b"${x}",
    "broken.tpl": b"\n${hunter2 +}",
    "count.tpl": b'${n}%{ if n > 0 }${templatefile("count.tpl", { n = n - 1 })}%{ endif }',
    "loop.tpl": b'${try(templatefile("loop.tpl", {}), templatefile("loop.tpl", {}))}',
}


@pytest.fixture
def context(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "d/link").symlink_to("e")
    (tmp_path / "d/e/up").symlink_to("..")
    return context_in(tmp_path)


@pytest.mark.parametrize(
    ("expr", "want"),
    [
        ('file("hello.txt")', "hello\r\n"),
        ('file("~/key")', "mine"),
        ('file(abspath("d/../home/key"))', "mine"),
        ('filebase64("binary")', "//4="),
        ('filemd5("binary")', hashlib.md5(b"\xff\xfe").hexdigest()),
        ('filebase64sha512("hello.txt") == base64sha512("hello\\r\\n")', True),
        ('[fileexists("binary"), fileexists("none")]', [True, False]),
        ('fileset("d", "*")', [".h", "a.txt"]),
        ('fileset("d", "**")', [".h", "a.txt", "e/b.txt", "link/b.txt"]),
        ('fileset("d", "**/*.txt")', ["a.txt", "e/b.txt", "link/b.txt"]),
        ('fileset("d", "**.txt")', ["a.txt"]),
        ('fileset("d", "{a,e/{b,c}}.txt")', ["a.txt", "e/b.txt"]),
        ('fileset("d", "[^a-c]?")', [".h"]),
        ('fileset("d", "../h*.txt")', ["../hello.txt"]),
        ('fileset("[d]", "*.txt")', ["../d/a.txt"]),
        ('fileset("none", "*")', []),
        ('templatefile("greet.tpl", { who = "Kim" })', "Hi KIM!"),
        ('templatefile("value.tpl", { x = [1] })', [1]),
        ('templatefile("count.tpl", { n = 3 })', "3210"),
        ('issensitive(templatefile("value.tpl", { x = 1, unused = sensitive(2) }))', True),
        ('issensitive(file(sensitive("hello.txt")))', True),
    ],
)
def test_results(expr, want, context):
    assert to_plain(calculate(expr, context)) == want


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        ('file("none")', 'no file exists at this path: "none"'),
        ('file("binary")', "not valid UTF-8"),
        ('file("d")', "Is a directory"),
        ('fileexists("d")', "a directory, not a file"),
        ('fileset("d", "[")', "unfinished"),
        ('fileset("d", "{a")', "unfinished"),
        ('templatefile("greet.tpl", { other = sensitive("x") })', '"who", used at greet.tpl:1'),
        ('templatefile("broken.tpl", {})', "broken.tpl:2"),
        ('templatefile("loop.tpl", {})', "too deeply"),
    ],
)
def test_errors(expr, message, context):
    with pytest.raises(TrueupError, match=message):
        calculate(expr, context)


def test_a_wildcard_that_matches_a_broken_link_is_refused(context, tmp_path):
    (tmp_path / "d/gone.txt").symlink_to("nowhere")
    for pattern in ("*", "**/*.txt"):
        with pytest.raises(TrueupError, match=r"leads nowhere.*gone\.txt"):
            calculate(f'fileset("d", "{pattern}")', context)
    # One peer or the other lets each of these pass.
    assert to_plain(calculate('fileset("d", "{a,gone}.txt")', context)) == ["a.txt"]
    assert len(calculate('fileset("d", "**")', context).data) == 4


def test_a_sensitive_template_is_not_quoted(context):
    with pytest.raises(TrueupError) as caught:
        calculate('templatestring(sensitive("$${hunter2}"), {})', context)
    assert "hunter2" not in str(caught.value)


def test_an_apply_refuses_a_file_that_changed_since_the_plan(context, tmp_path):
    calculate('[filemd5("./hello.txt"), file("~/key")]', context)
    (tmp_path / "hello.txt").write_text("changed")
    applying = context_in(tmp_path, applying=True, file_hashes=context.file_hashes)
    assert calculate('file("~/key")', applying).data == "mine"
    with pytest.raises(TrueupError, match="changed since the plan"):
        calculate('file("hello.txt")', applying)
