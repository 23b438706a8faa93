import pytest

from trueup.values.redaction import Redactor


@pytest.mark.parametrize(
    ("secrets", "text", "shown"),
    [
        (["hunter22"], "xHUNTER22x", "x#x"),
        (['a"b<é>'], r"a\"b<é> a\"b<\u00e9> a\"b\u003cé\u003e", "# # #"),
        (["first line\nsecond line"], "has second line", "has #"),
        (['{"user": "al", "password": "correct-horse"}'], "al: correct-horse", "al: #"),
        (["plum-quince", "quince-medlar"], "a plum-quince-medlar b", "a # b"),
        (["abab"], "ababab", "#"),
        (["straße", "STRASSE"], "straße STRASSE", "# #"),
        (["value", "hunter22"], "hunter22", "#"),
        (["42", ""], "42 of 420", "42 of 420"),
    ],
)
def test_hiding(secrets, text, shown):
    assert Redactor(secrets).hide(text) == shown.replace("#", "(sensitive value)")


def test_a_short_secret_counts_only_as_a_whole():
    redactor = Redactor(["42"])
    assert redactor.is_in("42") and not redactor.is_in("10.0.42.0")
    assert redactor.hide("42 of 420", short_words=True) == "(sensitive value) of 420"
