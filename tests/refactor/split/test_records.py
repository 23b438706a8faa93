"""What is kept beside a state goes with the objects that a split takes."""

CODE = """variable "env" { default = "dev" }

resource "local_file" "moves" {
  filename = "%s/moves.txt"
  content  = "old"

  provisioner "local-exec" { command = "echo ${var.env}" }
}

resource "terraform_data" "moves" {}

resource "local_file" "stays" {
  filename = "stays.txt"
  content  = "only for the old root"
}
"""


def test_drift_and_variables_follow_their_objects(app, network):
    outside = app.path.parent
    app.applied(CODE % outside, "-var env=prod")
    (outside / "moves.txt").write_text("by hand")
    (app.path / "stays.txt").write_text("by hand")
    app("apply -refresh-only -auto-approve -var env=prod")
    app.split("local_file.moves terraform_data.moves")
    for root, address in (app, "local_file.stays"), (network, "local_file.moves"):
        assert [(one["address"], one["kind"]) for one in root.json("drift -json", code=2)["findings"]] == [
            (address, "changed")
        ]
    assert b"old root" not in next(network.path.rglob("baseline")).read_bytes()
    assert "made with other values" in str(network("drift revert -auto-approve", 1))
    network("drift revert -auto-approve -var env=prod")
    assert (outside / "moves.txt").read_text() == "old"
