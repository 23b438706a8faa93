"""`trueup test` as its users run it. The recorded scenarios compare it with the peers."""

import json
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.test_signals import running

ROOT = """
variable "word" {
  default = "good"
  validation {
    condition     = var.word != "bad"
    error_message = "Bad word."
  }
}
variable "secret" {
  default   = "hunter22"
  sensitive = true
}
resource "terraform_data" "a" {
  input = var.word
  provisioner "local-exec" {
    when    = destroy
    command = "echo gone ${self.input} | tee -a log; test ${self.input} != stuck"
  }
}
resource "random_pet" "name" {}
output "id" { value = terraform_data.a.id }
check "polite" {
  assert {
    condition     = var.word != "rude"
    error_message = "Be polite."
  }
}
"""


def run(name, *lines):
    return "\n".join([f'run "{name}" {{', *lines, "}", ""])


def assertion(condition, message="No."):
    return f'assert {{\ncondition = {condition}\nerror_message = "{message}"\n}}'


def word(text):
    return f'variables {{ word = "{text}" }}'


def override(kind, target, *lines):
    return "\n".join([f"override_{kind} {{", f"target = {target}", *lines, "}", ""])


PLAN = "command = plan"
MIXED = (
    run("ok") + run("no", assertion('var.word == "x"', "<b>\\u0007")) + run("err", word("bad")) + run("last")
)


@pytest.fixture
def suite(folder):
    def given(text, flags="", code=0):
        folder.write(text, "a.tftest.hcl")
        return folder(f"test {flags}", code=code)

    folder.write(ROOT)
    return given


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (run("a", "comand = plan"), 'Did you mean "command"?'),
        (run("a", "providers = { random = random.x }"), "Missing provider definition for random.x"),
        (run("a", "expect_failures = [local.x]"), "Invalid `expect_failures` reference"),
        (run("a", "plan_options { replace = [module.x] }"), "Invalid force-replace address"),
        (run("a", 'module { source = "./none" }'), "Module not installed"),
        (override("data", "random_pet.name"), "Invalid override target"),
        (override("resource", "random_pet.name") * 2, "Duplicate override_resource block"),
        ('mock_provider "random" {}\nprovider "random" {}', "Duplicate provider block"),
        ('mock_provider "random" { source = "none" }', "can't be read"),
        (run("a", "variables { word = run.b.id }") + run("b"), "Reference to unavailable run block"),
        (run("a", "variables { word = run.z.id }"), "Reference to unknown run block"),
        (run("a", "variables { word = var.none }"), "Reference to unavailable variable"),
        (run("a", "variables { word = local.x }"), "Invalid reference"),
        (
            "variables {\nword = var.b\nb = var.word\n}\n" + run("a", assertion("var.c")),
            "unavailable variable",
        ),
        (run("a", PLAN) + run("b", "variables { word = run.a.id }"), "Reference to unknown value"),
        (run("a", PLAN, assertion('output.id != ""')), "Unknown condition value"),
        (run("a", assertion("output.ids")), 'Did you mean "id"?'),
        (run("a", word("bad"), "expect_failures = [var.word]"), "Invalid value for variable"),
        (run("a", word("rude")), "Be polite."),
        (run("a", override("resource", "random_pet.name", "values = 3")), "Invalid mock values"),
        (run("a", override("resource", "random_pet.name", "values = { id = [] }")), "Failed to compute"),
        ('provider "random" { none = 1 }\n' + run("a"), "Unsupported argument"),
    ],
)
def test_a_mistake_is_named_and_placed(text, message, suite):
    printed = suite(text, code=1).err
    assert message in " ".join(printed.split()) and " line " in printed


def test_a_failure_goes_on_and_an_error_skips_the_rest(suite, folder):
    assert [line for line in suite(MIXED, code=1).out.splitlines() if line] == [
        "a.tftest.hcl... in progress",
        '  run "ok"... pass',
        '  run "no"... fail',
        '  run "err"... fail',
        '  run "last"... skip',
        "a.tftest.hcl... tearing down",
        "a.tftest.hcl... fail",
        "Failure! 1 passed, 2 failed, 1 skipped.",
    ]
    assert (folder.path / "log").read_text() == "gone good\n"
    assert not list(folder.path.glob("*.tfstate"))


def test_json_and_junit_tell_the_same(suite, folder):
    lines = list(map(json.loads, suite(MIXED, "-json -verbose -junit-xml=out.xml", code=1).out.splitlines()))
    ended = [line["test_run"] for line in lines if "status" in line.get("test_run", ())]
    assert [each["status"] for each in ended] == ["pass", "fail", "error", "skip"]
    assert [line["@testrun"] for line in lines if line["type"] == "diagnostic"] == ["no", "err"]
    state = next(line["test_state"] for line in lines if line["type"] == "test_state")
    assert len(state["root_module"]["resources"]) == 2
    assert lines[-1]["test_summary"] == {
        "status": "error",
        "passed": 1,
        "failed": 1,
        "errored": 1,
        "skipped": 1,
    }
    (report,) = ElementTree.parse(folder.path / "out.xml").getroot()
    assert [[child.tag for child in case] for case in report] == [[], ["failure"], ["error"], ["skipped"]]
    assert report[1][0].get("message") == "1 of 1 assertions failed: <b>\\a"


def test_verbose_prints_the_plan_or_the_state(suite):
    printed = suite(run("a", PLAN) + run("b"), "-verbose").out
    assert printed.index("Plan: 2 to add") < printed.index('run "b"') < printed.index("# terraform_data.a:")


def test_a_secret_stays_out_of_a_failure(suite, folder):
    result = suite(run("a", assertion('var.secret == ""', "${var.secret}")), "-junit-xml=out.xml", code=1)
    assert "hunter22" not in result.out + result.err + (folder.path / "out.xml").read_text()


def test_what_cannot_be_destroyed_is_named_and_its_state_kept(suite, folder):
    folder.write("earlier", "errored_test.tfstate")
    printed = suite(run("a", word("stuck")), code=1).out
    assert "  - terraform_data.a\n" in printed and "random_pet" not in printed and "gone stuck" in printed
    assert (folder.path / "errored_test.tfstate").read_text() == "earlier"
    assert folder.addresses("-state=errored_test.2.tfstate") == ["terraform_data.a"]


def test_an_apply_that_fails_half_way_is_cleaned_up(suite, folder):
    failing = 'resource "terraform_data" "b" {\ninput = terraform_data.a.id\n'
    folder.write(failing + 'provisioner "local-exec" { command = "false" }\n}', "more.tf")
    suite(run("a"), code=1)
    assert (folder.path / "log").read_text() == "gone good\n"


def test_an_interrupt_skips_the_rest_and_still_cleans_up(folder):
    folder.write(
        ROOT + 'resource "time_sleep" "slow" {\ncount = var.word == "slow" ? 1 : 0\ncreate_duration = "5m"\n}'
    )
    folder.write(run("a") + run("b", word("slow")) + run("c"), "a.tftest.hcl")
    folder.write(run("d"), "b.tftest.hcl")
    with running(folder, "test", until='run "a"... pass') as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
        printed = process.stdout.read()
    assert (
        "  - terraform_data.a\n" in printed and 'run "c"... skip' in printed and 'run "d"... skip' in printed
    )
    assert (folder.path / "log").read_text().startswith("gone")


def test_parallel_runs_overlap(folder):
    wait = "touch ${self.input}; for i in $(seq 600); do test -e a -a -e b && exit; sleep 0.1; done; exit 1"
    folder.write(
        f'variable "word" {{}}\nresource "terraform_data" "x" {{\ninput = var.word\n'
        f'provisioner "local-exec" {{ command = "{wait}" }}\n}}'
    )
    runs = "".join(run(name, f'state_key = "{name}"', word(name)) for name in "ab")
    folder.write("test { parallel = true }\n" + runs, "a.tftest.hcl")
    assert "2 passed" in folder("test").out


def test_a_mock_stays_unknown_in_a_plan_that_passes_that_way(suite, folder):
    folder.write('resource "time_sleep" "t" { create_duration = random_pet.name.id }', "more.tf")
    assert "1 passed" in suite('mock_provider "random" {}\n' + run("a", PLAN)).out


def test_override_during_is_obeyed(suite):
    early = override("resource", "random_pet.name", 'values = { id = "rex" }', "override_during = plan")
    check = assertion('random_pet.name.id == "rex"')
    assert "2 passed" in suite(early + run("a", PLAN, check) + run("b", check)).out
    assert "Unknown condition" in suite(early.replace("plan", "apply") + run("a", PLAN, check), code=1).err


def test_an_undeclared_variable_is_an_expression_if_it_can_be(suite):
    text = run("a", PLAN, assertion('var.items[0] == 1 && var.text == "plain"'))
    assert "1 passed" in suite(text, "-var items=[1] -var text=plain").out


def test_a_mock_may_have_for_each(folder):
    folder.write(
        'provider "random" {\nalias = "by"\nfor_each = toset(["a", "b"])\n}\n'
        'resource "random_pet" "p" {\nfor_each = toset(["a"])\nprovider = random.by[each.key]\n}'
    )
    mock = 'mock_provider "random" {\nalias = "by"\nfor_each = toset(["a", "b"])\n}\n'
    folder.write(mock + run("a", assertion('random_pet.p["a"].length == 0')), "a.tofutest.hcl")
    assert "1 passed" in folder("test").out


def test_a_files_provider_is_configured_from_variables_and_earlier_runs(folder, moto, plugin_mirror):
    folder.env |= moto
    folder.write('data "aws_region" "here" {}')
    folder.write('output "area" { value = "eu" }', "setup/main.tf")
    provider = """
    variables { side = "west" }
    provider "aws" {
      region                      = "${run.setup.area}-${var.side}-1"
      s3_use_path_style           = true
      skip_credentials_validation = true
      skip_requesting_account_id  = true
    }
    """
    check = assertion('data.aws_region.here.region == "eu-west-1"')
    folder.write(provider + run("setup", 'module { source = "./setup" }') + run("a", check), "a.tftest.hcl")
    folder(f"init -plugin-dir={plugin_mirror}")
    assert "2 passed" in folder("test").out


def test_mistyped_names_are_warned_of(suite):
    text = override("resource", "random_pet.nam") + run("a", PLAN, "variables { wrd = 1 }")
    printed = suite(text, "-filter=./a.tftest.hcl -filter=b.tftest.hcl -test-directory=none").out
    for summary in (
        "Invalid override target",
        "undeclared variable",
        "Unknown test file",
        "directory does not exist",
    ):
        assert summary in printed


def test_init_locks_the_providers_that_only_tests_need(folder, plugin_mirror):
    folder.write('output "o" { value = 1 }')
    folder.write('resource "tls_private_key" "k" { algorithm = "ED25519" }', "setup/main.tf")
    folder.write(run("a", 'module { source = "./setup" }'), "tests/a.tftest.hcl")
    folder(f"init -plugin-dir={plugin_mirror}")
    assert "hashicorp/tls" in (folder.path / ".terraform.lock.hcl").read_text()
    assert "1 passed" in folder("test").out


def test_a_limit_holds_across_runs_in_parallel(folder):
    folder.write('limit {\n  type = "terraform_data"\n  concurrency = 1\n}\n', "trueup.hcl")
    folder.write("""
resource "terraform_data" "a" {
  count = 2
  provisioner "local-exec" { command = "mkdir busy && sleep 0.2 && rmdir busy" }
}
""")
    runs = (run(name, "parallel = true", f'state_key = "{name}"') for name in ("one", "two"))
    folder.write("".join(runs), "a.tftest.hcl")
    assert "2 passed, 0 failed" in folder("test").out


def test_a_retry_rule_is_followed(folder):
    folder.write("""
data "local_command" "probe" {
  command   = "sh"
  arguments = ["-c", "test -e warm || { touch warm; echo still warming up >&2; exit 1; }"]
}
""")
    folder.write(run("one", PLAN), "a.tftest.hcl")
    assert "still warming up" in folder("test", code=1).err
    (folder.path / "warm").unlink()
    folder.write('retry { match = "warming up" }\n', "trueup.hcl")
    assert "1 passed, 0 failed" in folder("test").out


def test_the_record_of_a_killed_test_opens_in_its_first_format(folder):
    left = folder.path / ".trueup/unfinished-test-0"
    left.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "formats/unfinished-test-1.json", left / "record.json")
    (left / "terraform.tfstate").write_text('{"version": 4, "serial": 1, "lineage": "a"}')
    (left / "running").touch()
    folder.write("")
    result = folder("test")
    assert "cloud_vm.web" in result.out + result.err
