import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hcl.samples import body, value
from trueup.base.diagnostics import Source, Span
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.writing.edit import Edit, Editor, apply_edits
from trueup.hcl.writing.format import format_source
from trueup.values.json import to_plain

HEREDOC = "<<E\n  text\nE"


class Session:
    """Short names for edits to the first block's body, or else the file's, and to its argument `a`."""

    def __init__(self, text):
        self.file = body(text)
        self.editor = Editor(self.file.span.source)
        self.body = self.file.blocks[0].body if self.file.blocks else self.file
        self.a = self.body.attributes["a"].expr if "a" in self.body.attributes else None

    def run(self, steps):
        for method, target, *arguments in steps:
            holder = getattr(self, target)
            if method == "remove_block":
                arguments = [holder.blocks[arguments[0]]]
            getattr(self.editor, method)(holder, *arguments)
        return self.editor.text()


def put(name, code):
    return "set_attribute", "body", name, code


def drop(name):
    return "remove_attribute", "body", name


def item(key, code=None):
    return ("set_item", "a", key, code) if code else ("remove_item", "a", key)


def insert(code, before=None):
    return "insert_element", "a", code, before


def cut(position):
    return "remove_element", "a", position


def append(code, target="file"):
    return "append_block", target, code


def unblock(position, target="file"):
    return "remove_block", target, position


CASES = [
    ("a=1   # x\nbb  =  2\n", [put("a", "333")], "a=333   # x\nbb  =  2\n"),
    ("a = 1 # x\nb = 2 # y\n", [put("a", "333")], "a = 333 # x\nb = 2   # y\n"),
    ("a    = 1\nb    = 2\ncccc = 3\n", [put("b", "[\n  1,\n]")], "a = 1\nb = [\n  1,\n]\ncccc = 3\n"),
    ("b {\n  x=1\n\n  a = 1\n}\n", [put("long", "2")], "b {\n  x=1\n\n  a    = 1\n  long = 2\n}\n"),
    (
        "b {\n  a = 1\n\n  c {}\n}\n",
        [put("d", "{\n  e = 1\n}")],
        "b {\n  a = 1\n  d = {\n    e = 1\n  }\n\n  c {}\n}\n",
    ),
    ("b {\n\tc {}\n}\n", [put("a", "1")], "b {\n\ta = 1\n\n\tc {}\n}\n"),
    ("b {}\n", [put("a", "1"), put("cc", "2")], "b {\n  a  = 1\n  cc = 2\n}\n"),
    ("b { a = 1 } # x\n", [put("cc", "2")], "b {\n  a  = 1\n  cc = 2\n} # x\n"),
    ("b { a = 1 }\n", [put("a", "2")], "b { a = 2 }\n"),
    ("b { a = 1 }\n", [drop("a")], "b {}\n"),
    ("b { /* x */ a = 1 }\n", [drop("a"), put("c", "2")], "b { /* x */\n  c = 2\n}\n"),
    ("a = 1", [put("b", "2")], "a = 1\nb = 2\n"),
    ("a = 1", [put("b", "2"), drop("a")], "b = 2\n"),
    ("", [put("a", "1")], "a = 1\n"),
    ("# x\nlong = 1 # y\nb    = 2\n", [drop("long")], "# x\nb = 2\n"),
    ("b {\n  a = 1\n\n  c = 2\n\n  d = 3\n}\n", [drop("c")], "b {\n  a = 1\n\n  d = 3\n}\n"),
    ("b {\n  a = 1\n\n  c = 2\n}\n", [drop("a")], "b {\n  c = 2\n}\n"),
    ("a {}\n\nb {\n}\n\nc {}\n", [unblock(1)], "a {}\n\nc {}\n"),
    ("a {}\n\nb {}\n\nc {}\n", [unblock(1), unblock(2)], "a {}\n"),
    ("a {} # x", [append("b {\n  c = 1\n}\n"), append("d {}")], "a {} # x\n\nb {\n  c = 1\n}\n\nd {}\n"),
    ("a {}\n\n", [append("# x\nb {}")], "a {}\n\n# x\nb {}\n"),
    ("a {}\n\nb {}\n", [unblock(1), append("c {}")], "a {}\n\nc {}\n"),
    ("b { a = 1 }\n", [append("c {\n  d = 1\n}", "body")], "b {\n  a = 1\n\n  c {\n    d = 1\n  }\n}\n"),
    ("a = {\n  k = 1 # x\n}\n", [item("a b", "2")], 'a = {\n  k     = 1 # x\n  "a b" = 2\n}\n'),
    ('a = {\n  "k" = 1,\n}\n', [item("m", "2"), item("k", "3")], 'a = {\n  "k" = 3,\n  "m" = 2,\n}\n'),
    ("a = { k = 1 }\n", [item("m", "2"), item("m", "3")], "a = { k = 1, m = 3 }\n"),
    ("a = {}\n", [item("for", "2")], 'a = { "for" = 2 }\n'),
    ("a = { k = 1, m = 2, k = 3 }\n", [item("k")], "a = { m = 2 }\n"),
    ("a = { 1 = 1 }\n", [item("1")], "a = {}\n"),
    ("a = {\n  long = 1\n  m    = 2\n}\n", [item("long")], "a = {\n  m = 2\n}\n"),
    ("a = [1, 2]\n", [insert("3"), insert("0", 0)], "a = [0, 1, 2, 3]\n"),
    ("a = [1, 2,]\n", [insert("3")], "a = [1, 2, 3,]\n"),
    ("a = [1, 2, 3, 4]\n", [cut(0), cut(2), cut(3)], "a = [2]\n"),
    ("a = [1]\n", [cut(0), insert("2")], "a = [2]\n"),
    ("a = [\n  1 # x\n]\n", [insert("2")], "a = [\n  1, # x\n  2\n]\n"),
    ("a = [\n]\n", [insert("1")], "a = [\n  1,\n]\n"),
    ("a = [\n  1,\n  # x\n  2,\n]\n", [insert("3", 1), cut(0)], "a = [\n  3,\n  # x\n  2,\n]\n"),
]


@pytest.mark.parametrize(("text", "steps", "result"), CASES)
def test_edit(text, steps, result):
    assert Session(text).run(steps) == result


@pytest.mark.parametrize(("text", "steps", "result"), [case for case in CASES if "\n" in case[0]])
def test_crlf_and_a_byte_order_mark_survive(text, steps, result):
    assert Session("\ufeff" + text.replace("\n", "\r\n")).run(steps) == "\ufeff" + result.replace(
        "\n", "\r\n"
    )


def test_a_heredoc_keeps_its_text():
    assert Session("b {\r\n  a = 1\r\n}").run([put("a", HEREDOC)]) == "b {\r\n  a = <<E\n  text\nE\r\n}"
    assert Session("a = 1 # x\n").run([put("a", HEREDOC)]) == f"a = ({HEREDOC}\n) # x\n"


def test_an_operand_gets_the_parentheses_that_it_needs():
    session = Session("a = 2 * 3\n")
    session.editor.replace(session.a.right, "1 + 1")
    assert session.editor.text() == "a = 2 * (1 + 1)\n"


def test_code_is_never_written_as_a_templates_text():
    session = Session("a = <<E\nb ${c}\nE\n")
    with pytest.raises(ValueError, match="piece of a template"):
        session.editor.replace(session.a.parts[0], '"d"')


@pytest.mark.parametrize(
    "steps",
    [
        [put("a", "1\nb = 2")],
        [put("b", "1 # x")],
        [put("b", "[")],
        [put("b c", "1")],
        [append("b {}\nc {}")],
        [put("a", "2"), drop("a")],
    ],
)
def test_bad_code_and_clashing_changes_are_refused(steps):
    with pytest.raises(ValueError):
        Session("a = 1\n").run(steps)


def test_span_edits_apply_in_any_order():
    source = Source("main.tf", "abcd")
    edits = [
        Edit(Span(source, *at), text) for *at, text in [(2, 4, "z"), (2, 2, "x"), (2, 2, "y"), (0, 1, "")]
    ]
    assert apply_edits(source, edits) == "bxyz"


def test_an_edit_for_another_text_is_refused():
    with pytest.raises(ValueError, match="another text"):
        apply_edits(Source("a.tf", "a"), [Edit(Span(Source("b.tf", "b"), 0, 1), "")])


CODE = st.sampled_from(["7", '"x"', "[\n  8,\n]", HEREDOC])
PADDING = st.sampled_from(["", " ", "\n", " # x\n  ", " /* y */ ", "\n\n"])
EXAMPLES = settings(derandomize=True, max_examples=300, deadline=None)


def plain(code):
    return to_plain(value(code + "\n"))


def ended(code):
    return code + "\n" if code == HEREDOC else code


def result_of(text):
    return to_plain(evaluate(body(text).attributes["a"].expr, None))


@pytest.mark.slow
@EXAMPLES
@given(st.data(), st.lists(CODE, max_size=4), st.booleans())
def test_any_edits_to_a_tuple_give_the_intended_value(data, codes, trailing):
    entries = [data.draw(PADDING) + ended(code) + data.draw(PADDING) for code in codes]
    text = f"a = [{','.join(entries)}{',' * (trailing and bool(codes))}{data.draw(PADDING)}]\n"
    steps, wanted = [], []
    for position in range(len(codes) + 1):
        for code in data.draw(st.lists(CODE, max_size=2)):
            steps.append(insert(code, position))
            wanted.append(plain(code))
        if position < len(codes) and data.draw(st.booleans()):
            steps.append(cut(position))
        else:
            wanted += map(plain, codes[position : position + 1])
    assert result_of(Session(text).run(steps)) == wanted


CHANGES = st.dictionaries(st.sampled_from(["k", "mm", "nnn", "p"]), st.none() | CODE)


@EXAMPLES
@given(st.data(), CHANGES, CHANGES)
def test_any_edits_to_an_object_give_the_intended_value(data, before, changes):
    before = {key: code for key, code in before.items() if code}
    text = "a = {" + data.draw(PADDING)
    for number, (key, code) in enumerate(before.items(), 1):
        ends = ["\n"] if code == HEREDOC else [",", ", ", "\n", ", # x\n", *[" "] * (number == len(before))]
        text += f"{key} = {code}{data.draw(st.sampled_from(ends))}{data.draw(PADDING)}"
    steps = [item(key, code) for key, code in changes.items() if code or key in before]
    wanted = {key: plain(code) for key, code in (before | changes).items() if code}
    assert result_of(Session(text + "}\n").run(steps)) == wanted


@EXAMPLES
@given(st.data(), CHANGES, CHANGES, st.sampled_from(["{}", "b {{\n{}}}\n"]), st.booleans())
def test_any_edits_to_a_formatted_body_leave_it_formatted(data, before, changes, frame, adds_block):
    before = {key: code for key, code in before.items() if code}
    lines = [
        f"{key} = {code}"
        + data.draw(
            st.sampled_from(["\n", "\n\n", "\n# x\n", "\nc {}\n", ended(code)[len(code) :] + " # y\n"])
        )
        for key, code in before.items()
    ]
    session = Session(format_source(Source("main.tf", frame.format("".join(lines)))))
    session.body = session.file if frame == "{}" else session.body
    doomed = [n for n in range(len(session.body.blocks)) if data.draw(st.booleans())]
    steps = [put(key, code) if code else drop(key) for key, code in changes.items() if code or key in before]
    text = session.run(
        [*steps, *(unblock(n, "body") for n in doomed), *[append("d {}", "body")] * adds_block]
    )
    after = body(text) if frame == "{}" else body(text).blocks[0].body
    wanted = {key: plain(code) for key, code in (before | changes).items() if code}
    assert {name: to_plain(evaluate(found.expr, None)) for name, found in after.attributes.items()} == wanted
    assert len(after.blocks) == len(session.body.blocks) - len(doomed) + adds_block
    assert text.count("# x") == "".join(lines).count("# x")
    assert format_source(Source("main.tf", text)) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_object_that_outgrows_its_line_gets_a_line_for_each_item(newline):
    long = '"' + "x" * 80 + '"'
    text = "b {\n  a = { tag = 1, replicas = 2 } # why\n}\n".replace("\n", newline)
    edited = Session(text).run([item("tag", "5"), item("note", long)])
    wanted = f"b {{\n  a = {{\n    tag      = 5\n    replicas = 2\n    note     = {long}\n  }} # why\n}}\n"
    assert edited == wanted.replace("\n", newline)
