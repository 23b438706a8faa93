from dataclasses import replace

import pytest

from trueup.base.diagnostics import Diagnostic, Severity, Source, Span, warning
from trueup.render.diagnostics import diagnostic_json, diagnostics_text
from trueup.render.style import PLAIN, Style

FILE = '# é\noutput "e1" {\n  value = upper(var.l)\n}\n'


def at(text, part, name="main.tf"):
    start = text.index(part)
    return Span(Source(name, text), start, start + len(part))


def failure(span):
    return Diagnostic(Severity.ERROR, "Bad", "Fix it.", span, "a.b", (("var.l", "is 1"),))


@pytest.mark.parametrize("text", [FILE, FILE.replace("\n", "\r\n"), "\ufeff" + FILE, FILE.rstrip()])
def test_layout(text):
    assert diagnostics_text([failure(at(text, "var.l"))], PLAIN) == (
        "\nError: Bad\n\n"
        "  with a.b,\n"
        '  on main.tf line 3, in output "e1":\n'
        "   3:   value = upper(var.l)\n"
        "    ├────────────────\n"
        "    │ var.l is 1\n\n"
        "Fix it.\n"
    )


def test_colour_brings_a_box_and_an_underline():
    lines = diagnostics_text([failure(at(FILE, "var.l"))], Style(color=True)).splitlines()
    assert [line[5] for line in lines] == ["╷", *"│" * (len(lines) - 2), "╵"]
    assert lines[5].endswith("upper(\x1b[4mvar.l\x1b[0m)")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.tf", "  locals {\n a = X\n }", "line 2, in locals:"),
        ("a.tf", 'resource "a" "b" {\n  c = X +\n', 'line 2, in resource "a" "b":'),
        ("a.tf", "locals {\n}\nX", "line 3:"),
        ("a.tfvars", "a = X", "line 1:"),
        ("a.tf.json", '{"x": "}", "resource": {"a": [{}, {"b": "X"}]}}', "line 1, in resource.a[1]:"),
    ],
)
def test_the_enclosing_block_is_named(name, text, expected):
    assert f"on {name} {expected}\n" in diagnostics_text([failure(at(text, "X", name))], PLAIN)


def test_the_text_of_a_flag_is_not_repeated():
    found = failure(at("hunter2", "hunter2", "<value for var.password>"))
    assert "hunter2" not in diagnostics_text([found], PLAIN) + str(diagnostic_json(found))


@pytest.mark.slow
def test_a_very_long_line_is_cut_around_the_fault():
    text = diagnostics_text([failure(at(f"a = [{'1, ' * 9000}X{', 1' * 9000}]", "X"))], PLAIN)
    assert "1, X, 1" in text and len(text) < 500


def test_a_providers_text_cannot_drive_the_terminal():
    found = replace(failure(None), summary="a\x1b[2J", detail="b\rc\x07")
    assert diagnostics_text([found], PLAIN).replace("\n", "").isprintable()


def test_like_warnings_are_folded_and_come_before_errors():
    warnings = [warning("Old", "Use the new one.", at(FILE, part)) for part in ("var", "upper", "value")]
    text = diagnostics_text([failure(None), *warnings], PLAIN, compact_warnings=True)
    assert text.count("Warning: Old") == 1
    assert "Use the new one.\n\n(and 2 more similar warnings elsewhere)\n\nError: Bad" in text
    assert "- Old\n  on main.tf line 3 (and 2 more)\n" in diagnostics_text(
        warnings, PLAIN, compact_warnings=True
    )


def test_json_counts_bytes():
    found = diagnostic_json(failure(at(FILE, "var.l")))
    assert found["range"]["start"] == {"line": 3, "column": 17, "byte": FILE.encode().index(b"var.l")}
    assert found["snippet"] == {
        "context": 'output "e1"',
        "code": "  value = upper(var.l)",
        "start_line": 3,
        "highlight_start_offset": 16,
        "highlight_end_offset": 21,
        "values": [{"traversal": "var.l", "statement": "is 1"}],
    }
