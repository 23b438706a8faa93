import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.render.plans import change, plan_of, thing, update
from trueup.engine.changes import Action
from trueup.render.comment import GITHUB_LIMIT
from trueup.render.markdown import MARKER, plan_markdown
from trueup.render.markdown_escape import code_block, code_span, html_code

READER = MarkdownIt("commonmark").enable("table")
markup = st.text("`<>@|*_[]()!&#\\~ ab", min_size=1).filter(str.strip)


@given(markup)
def test_a_code_span_holds_exactly_its_text(text):
    [span] = READER.parseInline(code_span(text))[0].children
    assert (span.type, span.content) == ("code_inline", text)


@given(markup)
def test_a_table_cell_holds_exactly_its_text(text):
    cells = [t for t in READER.parse(f"| {html_code(text)} |\n| --- |\n") if t.type == "inline"]
    assert [[part.content for part in cell.children] for cell in cells] == [["<code>", text, "</code>"]]


@given(st.lists(markup | st.just("```"), min_size=1))
def test_nothing_ends_a_code_block_early(lines):
    text = "\n".join(lines).rstrip()
    [block] = READER.parse(code_block(text, "diff"))
    assert block.content == text + "\n"


def test_what_is_destroyed_comes_first():
    plan = plan_of(
        change(Action.CREATE, None, thing(1), "demo_thing.added"),
        change(Action.DELETE_THEN_CREATE, thing(1), thing(2), "demo_thing.db", replace_paths=(("data",),)),
    )
    assert plan_markdown(plan).splitlines()[:7] == [
        MARKER,
        "### Plan: 2 to add, 0 to change, 1 to destroy.",
        "",
        "> [!CAUTION]",
        "> **1 object will be destroyed.**",
        "",
        "- **replace** `demo_thing.db` (`forced by data`)",
    ]
    assert "\n!       data = 1 -> 2" in plan_markdown(plan)


def test_other_peoples_text_is_only_ever_code():
    text = "``` </details> <img src=x> @team | [a](b)"
    plan = plan_of(change(Action.DELETE, thing(f"{text}\n```\n{text}"), address=f'demo_thing.a["{text}"]'))
    html = READER.render(plan_markdown({text: plan, "other": plan}, {f"{text}2": text}))
    prose = "".join(part.split("<code")[0] for part in html.split("</code>"))
    assert "@team" not in prose and "<img" not in html and "href" not in html
    assert html.count("</details>") == 2


@pytest.mark.parametrize("limit", [GITHUB_LIMIT, 3000, 1000])
def test_a_huge_plan_fits_and_says_what_is_missing(limit):
    def root(number):
        edits = [update("é" * 900, "`" * 900, address=f"demo_thing.a[{n}]") for n in range(5)]
        return plan_of(
            *edits, *(change(Action.DELETE, thing(1), address=f"demo_thing.z[{n}]") for n in range(20))
        )

    comment = plan_markdown({f"root{n}": root(n) for n in range(100)}, {"broken": "x" * 9999}, limit)
    assert len(comment.encode()) <= limit
    assert "2000 objects will be destroyed" in comment and "changes not shown" in comment
    assert comment.count("<details>") == comment.count("</details>")


@pytest.mark.parametrize(
    ("plan", "title"),
    [(plan_of(), "### No changes."), (plan_of(errored=True), "### Incomplete plan: 0 to add")],
)
def test_a_failed_plan_never_reads_as_an_empty_one(plan, title):
    assert plan_markdown(plan).splitlines()[1].startswith(title)
