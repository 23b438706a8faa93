from trueup.config.files import Files
from trueup.config.tests.runs import read_run_file
from trueup.testing.order import awaited_runs

RUNS = """
test { parallel = true }
run "a" {}
run "apart" { state_key = "1" }
run "same_state" {}
run "reader" {
  state_key = "2"
  variables { x = run.apart.x }
}
run "barrier" { parallel = false }
run "after" { state_key = "3" }
"""


def test_runs_wait_for_their_state_their_inputs_and_what_is_not_parallel(workdir):
    file = read_run_file(Files(workdir, {"a.tftest.hcl": RUNS}), "a.tftest.hcl", print)
    assert {run.name: [each.name for each in earlier] for run, earlier in awaited_runs(file).items()} == {
        "a": [],
        "apart": [],
        "same_state": ["a"],
        "reader": ["apart"],
        "barrier": ["a", "apart", "same_state", "reader"],
        "after": ["barrier"],
    }
