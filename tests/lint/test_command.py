import json

import pytest

from tests.support.schemas import conforms

LEAK = 'locals {\n  db_password = "hunter2"\n}\n'


@pytest.fixture
def site(folder):
    folder.write('module "db" { source = "./my db" }\n', "app/main.tf")
    folder.write(LEAK, "app/my db/main.tf")
    return folder


def test_each_format_gives_the_place_and_never_the_secret(site):
    text, data, sarif = (site(f"-chdir=app lint {flag}", code=2).out for flag in ("", "-json", "-sarif"))
    assert "hunter2" not in text + data + sarif
    assert text.startswith("my db/main.tf:2:17: literal-secret: local.db_password") and "\n  Fix: " in text
    (finding,) = conforms("lint", json.loads(data))["findings"]
    assert (finding["file"], finding["line"], finding["end_column"]) == ("my db/main.tf", 2, 26)
    (run,) = json.loads(sarif)["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "literal-secret"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "app/my%20db/main.tf"},
        "region": {"startLine": 2, "startColumn": 17, "endLine": 2, "endColumn": 26},
    }


def test_a_rule_can_be_left_out_but_not_by_a_wrong_name(site):
    assert "No findings in 2 modules." in site("lint -recursive -ignore=literal-secret").out
    site("lint -recursive -ignore=literal-secrets", code=1)
    site.write("# trueup:ignore literal-secrets\n" + LEAK, "app/my db/main.tf")
    assert 'Did you mean "literal-secret"?' in " ".join(site("lint -recursive", code=2).err.split())


def test_a_broken_folder_fails_the_run_and_hides_no_finding(site):
    site.write("resource {{{", "broken/main.tf")
    done = site("lint -recursive -json", code=1)
    document = conforms("lint", json.loads(done.out))
    assert len(document["findings"]) == 1 and "broken/main.tf:1" in document["errors"][0]
    assert "-recursive" in site("lint", code=1).err


def test_sarif_doubles_the_braces_that_are_no_placeholders(folder):
    folder.write('resource "a" { [')
    (run,) = folder.json("lint -sarif", code=1)["runs"]
    (notification,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "NAME {{ ... }}" in notification["message"]["text"]
