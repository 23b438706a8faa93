from tests.drift.boxes import BOXES, HOSTILE, applied
from tests.support.schemas import conforms


def test_json_of_each_outcome_fits_the_schema(folder):
    world = applied(folder)
    assert conforms("drift", folder.json("drift -json"))["complete"]
    world.change("a.size", 5)
    world.change("b")
    found = conforms("drift", folder.json("drift -json -who", code=2))["findings"]
    assert [(each["key"], each["who"]["found"]) for each in found] == [
        ("sky_box.b", False),
        ("sky_box.a.size", False),
    ]
    world.change("a.denied", True)
    report = conforms("drift", folder.json("drift -json", code=1))
    assert not report["complete"] and "sky_box.a: " in report["errors"][0] and len(report["findings"]) == 1
    folder.write("resource {", "broken.tf")
    report = conforms("drift", folder.json("drift -json", code=1))
    assert not report["complete"] and "broken.tf:1" in report["errors"][0]


def test_commands_repeat_what_chose_the_root_but_no_value(folder):
    world = applied(folder, BOXES + 'variable "token" { default = "" }\n')
    folder("workspace new prod")
    folder("apply -auto-approve")
    folder("workspace select default")
    folder.write("", "my prod.tfvars")
    world.change("b.size", 5)
    for flag in "", "-markdown":
        out = folder(
            f"drift {flag} -workspace=prod -var-file='my prod.tfvars' -var=token=hunter2", code=2
        ).out
        assert "trueup drift adopt -workspace=prod '-var-file=my prod.tfvars' sky_box.b.size\n" in out
        assert "-var that this check had for: token" in out and "hunter2" not in out


def test_hostile_values_do_not_drive_a_terminal(folder):
    applied(folder).change(("a", "tags", HOSTILE[3]), HOSTILE[3] + "\nNo drift.")
    lines = folder("drift", code=2).out.split("\n")
    assert all(map(str.isprintable, lines)) and "No drift." not in lines


def test_bad_flags(folder):
    applied(folder)
    assert "used together" in folder("drift -json -markdown", code=1).err
    assert "Failed to write the page" in folder("drift -html=no/such/folder.html", code=1).err
