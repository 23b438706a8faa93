"""No code branches on the wording of trueup's own errors, so that any message can be reworded.

To tell an error apart, give it a `DiagnosticCode` or an exception class of its own.
"""

import ast
from pathlib import Path

import pytest

import trueup

SOURCE = Path(trueup.__file__).parent
OTHER_PROGRAMS_WORDS = {"CERTIFICATE_VERIFY_FAILED", "s3:ListBucket"}
"""OpenSSL and AWS tell these apart only in the text of their errors."""
PROVIDERS_PATTERN = "when_empty"
"""A provider's errors have no codes, so `knowledge` gives the words by which one reports an empty list."""
SEARCHES = {"startswith", "endswith", "find", "index", "count", "search", "match", "fullmatch", "findall"}


def comparisons_of_wording(code):
    """The lines that compare or search a `.summary`, a `.detail` or the text of a caught exception."""
    tree = ast.parse(code)
    caught = {node.name for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)} | {"problem"}

    def is_wording(node):
        match node:
            case ast.Attribute(attr="summary" | "detail"):
                return True
            case ast.Call(func=ast.Name("str" | "repr"), args=[ast.Name(name)]):
                return name in caught
            case ast.Call(func=ast.Attribute(value=text)) | ast.Subscript(value=text):
                return is_wording(text)
        return False

    for node in ast.walk(tree):
        match node:
            case ast.Compare(ops=[operator, *_]) if not isinstance(operator, ast.Is | ast.IsNot):
                operands = [node.left, *node.comparators]
            case ast.Call(func=ast.Attribute(value=text, attr=method)) if method in SEARCHES:
                operands = [text, *node.args]
            case ast.Match():
                operands = [node.subject]
            case _:
                continue
        texts = {operand.value for operand in operands if isinstance(operand, ast.Constant)}
        names = {operand.id for operand in operands if isinstance(operand, ast.Name)}
        is_foreign = texts & OTHER_PROGRAMS_WORDS or PROVIDERS_PATTERN in names
        if any(map(is_wording, operands)) and not is_foreign:
            yield node.lineno


@pytest.mark.slow
def test_no_code_branches_on_the_wording_of_an_error():
    assert not [
        f"{path.relative_to(SOURCE)}:{line}"
        for path in sorted(SOURCE.rglob("*.py"))
        for line in comparisons_of_wording(path.read_text(encoding="utf-8"))
    ]


@pytest.mark.parametrize(
    "code",
    [
        'failure.summary == "Invalid index"',
        "failure.summary not in DEPRECATIONS",
        'failure.detail.lower().startswith("no")',
        're.search("lock", failure.detail)',
        'try: lock()\nexcept OSError as refusal: "held" in str(refusal)',
        'match failure.summary:\n  case "Invalid index": pass',
    ],
)
def test_such_a_branch_is_noticed(code):
    assert list(comparisons_of_wording(code))
