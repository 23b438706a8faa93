from dataclasses import replace
from datetime import timedelta

import pytest

from trueup.base.diagnostics import TrueupError
from trueup.config.settings.file import DriftRule, Limit, Protect, PythonProvider, Settings, load_settings

EVERYTHING = """
protect {
  types      = ["aws_db_instance"]
  workspaces = ["prod"]
}
policy { paths = ["policy"] }
drift {
  rule {
    match  = "a.*"
    action = "ignore"
  }
}
stack { after = ["live/../network"] }
history { keep = 5 }
provider "shop" { python = "shop.provider" }
limit {
  type        = "aws_route53_record"
  concurrency = 2
}
retry {
  match   = "not (yet )?visible"
  timeout = "1m30s"
}
"""


def test_a_file_above_is_read_with_paths_from_its_folder(workdir, write, tmp_path):
    write({"repo/trueup.hcl": EVERYTHING, "repo/live/app/main.tf": ""})
    settings = load_settings(replace(workdir, root=tmp_path / "repo/live/app"))
    assert settings.file == tmp_path / "repo/trueup.hcl"
    assert settings.files[0].protect == Protect(("aws_db_instance",), ("prod",))
    assert settings.files[0].policy.paths == (tmp_path / "repo/policy",)
    assert settings.drift.rules == (DriftRule("a.*", "ignore"),)
    assert settings.files[0].stack.after == (tmp_path / "repo/network",)
    assert settings.history.keep == 5
    assert settings.providers == (PythonProvider("shop", "shop.provider"),)
    assert settings.limits == (Limit(2, type="aws_route53_record"),)
    assert settings.retries[0].match.search("is not yet visible")
    assert settings.retries[0].timeout == timedelta(seconds=90)


def test_a_nearer_file_adds_to_those_above(workdir, write, tmp_path):
    nearer = """
    drift {
      rule {
        match  = "b.*"
        action = "alert"
      }
    }
    provider "shop" { python = "mine" }
    """
    write({"trueup.hcl": EVERYTHING, "app/trueup.hcl": nearer, "other/trueup.hcl": "history { keep = 9 }"})
    settings = load_settings(replace(workdir, root=tmp_path / "app"))
    assert [rule.match for rule in settings.drift.rules] == ["b.*", "a.*"]
    assert settings.providers == (PythonProvider("shop", "mine"),)
    assert (settings.history.keep, len(settings.limits), len(settings.retries)) == (5, 1, 1)
    assert load_settings(replace(workdir, root=tmp_path / "other")).history.keep == 9


@pytest.mark.parametrize(
    "name",
    ["trueup.HCL", "TrueUp.hcl", ".trueup.hcl", "true-up.hcl", "trueup.hcl.txt", "trueup.hlc", "treup.hcl"],
)
def test_a_name_that_is_nearly_right_is_an_error(workdir, write, tmp_path, name):
    write({name: "", "app/trueup.hcl": ""})
    with pytest.raises(TrueupError, match=f"../{name} would not be read"):
        load_settings(replace(workdir, root=tmp_path / "app"))


def test_other_names_are_left_alone(workdir, write):
    names = [
        "trueup.hcl.bak",
        "trueup.hcl~",
        "._trueup.hcl",
        "trueup.tf",
        "trueup.json",
        "trueup-cli",
        "true.hcl",
    ]
    write(dict.fromkeys(names, ""))
    assert load_settings(workdir) == Settings()


def test_no_file(workdir):
    assert load_settings(workdir) == Settings()


def test_a_broken_link_is_not_taken_for_no_file(workdir, tmp_path):
    (tmp_path / "trueup.hcl").symlink_to("gone")
    with pytest.raises(TrueupError, match="Failed to read file"):
        load_settings(workdir)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("protct {}", 'Did you mean "protect"'),
        ("protect { type = [] }", 'Did you mean "types"'),
        ("protect = {}", "Write it as a block"),
        ('protect "a" {}', "Extraneous label"),
        ("protect {}\nprotect {}", "Duplicate protect block"),
        ('protect { types = "a" }', "Unsuitable value"),
        ("protect { types = null }", "must not be null"),
        ("protect { types = [null] }", "must not be null"),
        ('protect { types = [""] }', "can't be empty"),
        ("protect { types = var.types }", "not allowed"),
        ("policy {}", "checks nothing"),
        ('drift {\nrule {\nmatch = "a"\naction = "ignor"\n}\n}', 'Did you mean "ignore"'),
        ('drift {\nrule { match = "a" }\n}', '"action" is required'),
        ('drift {\nrisk {\nmatch = "a"\nlevel = "hihg"\nreason = "b"\n}\n}', 'Did you mean "high"'),
        ('drift {\nidentity {\nprovider = "a"\nlist = "b"\nkeys = []\n}\n}', 'no "keys"'),
        ("history { keep = 0 }", "1 or more"),
        ("history { keep = 1.5 }", "whole number"),
        ("limit { concurrency = 1 }", "exactly one"),
        ('retry { match = "(" }', "not a regular expression"),
        ('retry {\nmatch = "a"\ntimeout = "5"\n}', "a duration"),
        ('provider "a" { python = "a" }\nprovider "a" { python = "b" }', "Duplicate provider block"),
        ('file = "a"', "not expected"),
    ],
)
def test_mistakes_are_refused_with_their_place(workdir, write, text, message):
    write({"trueup.hcl": text})
    with pytest.raises(TrueupError, match=message) as raised:
        load_settings(workdir)
    assert raised.value.diagnostics[0].span.source.name == "trueup.hcl"
