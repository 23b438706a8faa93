"""`trueup refactor`, from an applied root and new code to the blocks that it writes."""

import random

import pytest

from tests.support.schemas import conforms


def thing(name, value, more=""):
    return f'resource "terraform_data" "{name}" {{\n  triggers_replace = {value}\n  {more}\n}}\n'


def call(name, more="", source="m"):
    return f'module "{name}" {{\n  source = "./{source}"\n  {more}\n}}\n'


def change(folder, before, after):
    """Each is the text of main.tf, or of several files by name."""
    for files in (before, after):
        for name, text in ({"main.tf": files} if isinstance(files, str) else files).items():
            folder.write(text, name)
        folder("init")
        if files is before:
            folder("apply -auto-approve")


def refactor(folder, flags="-auto-approve", code=0):
    return conforms("refactor", folder.json(f"refactor -json {flags}", code=code))


def blocks(document):
    return sorted(
        f"{each['from']} > {each['to']}".replace("terraform_data.", "") for each in document["blocks"]
    )


TWO = 'variable "v" { default = 0 }\n' + thing("a", '"a${var.v}"') + thing("b", '"b${var.v}"')
NAMES = 'toset(["x", "y"])'
CASES = {
    "a rename": (thing("a", 1), thing("b", 1), ["a > b"]),
    "two renames, told apart by value": (
        thing("a", 1) + thing("b", 2),
        thing("c", 2) + thing("d", 1),
        ["a > d", "b > c"],
    ),
    "a chain whose values are unknown until the first has moved": (
        thing("a", 1) + thing("b", "terraform_data.a.id") + thing("c", "[terraform_data.b.id]"),
        thing("x", 1) + thing("y", "terraform_data.x.id") + thing("z", "[terraform_data.y.id]"),
        ["a > x", "b > y", "c > z"],
    ),
    "one block for many alike instances": (thing("a", 1, "count = 5"), thing("b", 1, "count = 5"), ["a > b"]),
    "a rename that also shrinks": (
        thing("a", "count.index", "count = 3"),
        thing("b", "count.index", "count = 2"),
        ["a > b"],
    ),
    "count to for_each": (
        thing("a", '["y", "x"][count.index]', "count = 2"),
        thing("a", "each.key", f"for_each = {NAMES}"),
        ['a[0] > a["y"]', 'a[1] > a["x"]'],
    ),
    "changed keys": (
        thing("a", "each.value", "for_each = { x = 1, y = 2, z = 3 }"),
        thing("a", "each.value", 'for_each = { "p\\"$${q}" = 2, y2 = 1, z = 3 }'),
        ['a["x"] > a["y2"]', 'a["y"] > a["p\\"$${q}"]'],
    ),
    "blocks gathered under for_each": (
        thing("a", '"x"') + thing("b", '"y"'),
        thing("all", "each.key", f"for_each = {NAMES}"),
        ['a > all["x"]', 'b > all["y"]'],
    ),
    "into a module": (
        TWO,
        {"main.tf": call("m"), "m/main.tf": TWO},
        ["a > module.m.a", "b > module.m.b"],
    ),
    "out of a module": ({"main.tf": call("m"), "m/main.tf": TWO}, TWO, ["module.m.a > a", "module.m.b > b"]),
    "a renamed module": ({"main.tf": call("m"), "m/main.tf": TWO}, call("n"), ["module.m > module.n"]),
    "a renamed module with a rename inside": (
        {"main.tf": call("m"), "m/main.tf": TWO},
        {"main.tf": call("n"), "m/main.tf": TWO.replace('"b" {', '"c" {')},
        ["b > c", "module.m > module.n"],
    ),
    "a module from count to for_each": (
        {"main.tf": call("m", 'count = 2\nv = ["x", "y"][count.index]'), "m/main.tf": TWO},
        call("m", f"for_each = {NAMES}\nv = each.key"),
        ['module.m[0] > module.m["x"]', 'module.m[1] > module.m["y"]'],
    ),
    "one block in a module for all its instances": (
        {"main.tf": call("m", f"for_each = {NAMES}\nv = each.key"), "m/main.tf": TWO},
        {"m/main.tf": TWO.replace('"b" {', '"c" {')},
        ["b > c"],
    ),
    "a protected object": (
        thing("a", 1, "lifecycle { prevent_destroy = true }")
        + thing("b", "terraform_data.a.id", "lifecycle { prevent_destroy = true }"),
        thing("c", 1, "lifecycle { prevent_destroy = true }")
        + thing("b", "terraform_data.c.id", "lifecycle { prevent_destroy = true }"),
        ["a > c"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_fewest_blocks_keep_the_objects(folder, case):
    before, after, expected = CASES[case]
    change(folder, before, after)
    assert blocks(refactor(folder)) == expected
    assert f"0 to add, 0 to change, {int('shrinks' in case)} to destroy" in folder("plan").out


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (thing("a", 1), thing("b", 2)),
        (thing("a", 1, 'input = "mine"'), thing("b", 1, 'input = "another"')),
        (thing("a", 1), 'resource "null_resource" "a" {}'),
        (thing("a", 1), thing("b", 1) + "removed {\n  from = terraform_data.a\n}\n"),
    ],
    ids=["replaced anyway", "other values", "another type", "removed on purpose"],
)
def test_other_objects_are_not_paired(folder, before, after):
    change(folder, before, after)
    assert refactor(folder)["blocks"] == []
    assert not (folder.path / "moved.tf").exists()


@pytest.mark.parametrize(("old", "new"), [("ab", "cd"), ("a", "cd"), ("ab", "c")])
def test_equals_are_listed_and_never_guessed(folder, old, new):
    change(
        folder,
        "".join(thing(name, 1) for name in old) + thing("sure", 2),
        "".join(thing(name, 1) for name in new) + thing("certain", 2),
    )
    found = refactor(folder, code=1)
    assert blocks(found) == ["sure > certain"]
    assert found["ambiguous"] == [
        {"from": [f"terraform_data.{name}" for name in old], "to": [f"terraform_data.{name}" for name in new]}
    ]
    assert "can't be told apart" in folder("refactor -auto-approve", 1).err


def test_a_for_each_that_fails_until_its_source_has_moved(folder):
    code = thing("a", 1) + thing("b", "each.key", "for_each = toset([terraform_data.a.id])")
    folder.write(thing("a", 1))
    folder("apply -auto-approve")
    change(folder, code, code.replace('"a"', '"x"').replace(".a.", ".x.").replace('"b"', '"y"'))
    assert blocks(refactor(folder)) == ["a > x", "b > y"]


def test_alike_instances_are_not_given_keys_by_their_order(folder):
    change(folder, thing("a", 1, "count = 2"), thing("a", 1, f"for_each = {NAMES}"))
    assert refactor(folder, code=1)["blocks"] == []


@pytest.mark.slow
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(("newline", "last"), [("\n", "\n"), ("\r\n", "\r\n"), ("\n", "")])
def test_an_existing_file_is_added_to(folder, mark, newline, last):
    earlier = "# Ours.\nmoved {\n  from = terraform_data.a\n  to   = terraform_data.b\n}"
    earlier = mark + earlier.replace("\n", newline)
    change(folder, thing("a", 1), {"main.tf": thing("c", 1), "moved.tf": earlier + last})
    assert refactor(folder)["written"] == ["moved.tf"]
    added = "\n\nmoved {\n  from = terraform_data.b\n  to   = terraform_data.c\n}\n".replace("\n", newline)
    assert (folder.path / "moved.tf").read_bytes().decode() == earlier + added
    assert refactor(folder)["written"] == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_any_history_of_names_keeps_the_object_of_a_state_that_lags(folder, seed):
    """Names come back, and a second state is applied only now and then."""
    chance, name = random.Random(seed), "a"
    folder.write(thing(name, 1))
    for state in ("", "-state=lagging"):
        folder(f"apply -auto-approve {state}")
    for _ in range(5):
        name = chance.choice("abc".replace(name, ""))
        folder.write(thing(name, 1))
        refactor(folder)
        for state in ("", "-state=lagging"):
            command = chance.choice(["plan", "apply -auto-approve"])
            printed = folder(f"{command} {state}").out
            assert "will be created" not in printed and "will be destroyed" not in printed


def test_keys_are_followed_back_by_their_values(folder):
    counted = thing("a", '["y", "x"][count.index]', "count = 2")
    change(folder, counted, thing("a", "each.key", f"for_each = {NAMES}"))
    refactor(folder)
    folder("apply -auto-approve")
    folder.write(counted.replace('"y", "x"', '"x", "y"'))
    found = refactor(folder)
    assert blocks(found) == ['a["x"] > a[0]', 'a["y"] > a[1]'] and len(found["removed"]) == 2
    assert "0 to add, 0 to change, 0 to destroy" in folder("plan").out


@pytest.mark.parametrize("code", [thing("a", 2), thing("a", 1) + thing("b", 1)], ids=["unlike", "both"])
def test_an_old_name_on_another_object_takes_no_block_out(folder, code):
    change(folder, thing("a", 1), thing("b", 1))
    refactor(folder)
    folder("apply -auto-approve")
    folder.write(code)
    before = (folder.path / "moved.tf").read_text()
    assert "Moved object still exists" in folder("refactor -auto-approve", 1).err
    assert (folder.path / "moved.tf").read_text() == before


KEYS = 'variable "keys" { default = ["x", "y"] }\n'
BY_CALLER = KEYS + thing("a", "each.key", "for_each = toset(var.keys)")
COUNTED = thing("a", '["x", "y"][count.index]', "count = 2")
IN_MODULES = {
    "a rename": (thing("a", 1), thing("b", 1), ["m/moved.tf"]),
    "a rename with a switch": (
        KEYS + thing("a", 1),
        KEYS + thing("b", 1, "count = length(var.keys) > 0 ? 1 : 0"),
        ["m/moved.tf"],
    ),
    "into an inner module": (thing("a", 1), call("inner", source="../inner"), ["m/moved.tf"]),
    "the module's own keys": (COUNTED, thing("a", "each.key", f"for_each = {NAMES}"), ["m/moved.tf"]),
    "the caller's keys": (COUNTED, BY_CALLER, ["moved.tf"]),
    "a rename under the caller's keys": (BY_CALLER, BY_CALLER.replace('"a"', '"b"'), ["m/moved.tf"]),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", IN_MODULES)
def test_a_module_gets_the_blocks_that_hold_for_every_caller(folder, case):
    before, after, files = IN_MODULES[case]
    folder.write(thing("a", 1), "inner/main.tf")
    change(folder, {"main.tf": call("m"), "m/main.tf": before}, {"m/main.tf": after})
    assert refactor(folder)["written"] == files
    assert "0 to add, 0 to change, 0 to destroy" in folder("plan").out


def test_an_instance_that_holds_another_object_keeps_the_block_out_of_the_module(folder):
    module = 'variable "v" {}\n' + thing("a", "var.v")
    calls = call("one", "v = 1") + call("two", "v = 2")
    change(
        folder,
        {"main.tf": calls, "m/main.tf": module},
        {"main.tf": calls.replace("2", "3"), "m/main.tf": module.replace('"a"', '"b"')},
    )
    assert blocks(refactor(folder)) == ["module.one.a > module.one.b"]


@pytest.mark.parametrize("ignored", ["[triggers_replace]", "all"])
def test_what_only_ignore_changes_makes_alike_is_left_to_a_person(folder, ignored):
    ignoring = f"lifecycle {{ ignore_changes = {ignored} }}"
    change(folder, thing("orders", 1, ignoring), thing("billing", 2, ignoring))
    assert "looks like a rename" not in folder("plan").out
    found = refactor(folder)
    assert found["blocks"] == [] and "triggers_replace" in found["doubtful"][0]["reason"]
    assert "only ignore_changes hides" in folder("refactor").out
    folder.write(thing("billing", 1, ignoring))
    assert blocks(refactor(folder)) == ["orders > billing"]


def test_an_object_that_keeps_its_name_may_differ_in_what_is_ignored(folder):
    code = """resource "local_file" "a" {
  filename = "it"
  content  = "first"
  lifecycle { ignore_changes = [content] }
}
"""
    change(folder, code, code.replace('"a"', '"b"').replace("first", "second"))
    assert blocks(refactor(folder)) == ["local_file.a > local_file.b"]


def login(key, more="", type="random_password"):
    own = f'resource "{type}" "it" {{\n  for_each = toset(["stayer", "{key}"])\n  length = 16\n}}\n'
    return own + more.replace("KEY", key)


def file_named(name):
    return f"""resource "local_file" "it" {{
  for_each = {{ KEY = 1 }}
  filename = "{name}"
  content  = "x"
}}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "type", "kept"),
    [
        ("", "random_password", 0),
        (file_named("KEY"), "random_password", 0),
        (file_named("same"), "random_password", 2),
        ("", "random_string", 1),
        (file_named("KEY"), "random_string", 0),
    ],
    ids=["a secret alone", "beside another file", "beside the same file", "no secret", "another's string"],
)
def test_a_changed_key_is_a_rename_only_if_its_owner_is_the_same(folder, more, type, kept):
    change(folder, login("leaver", more, type), login("joiner", more, type))
    assert ("looks like a rename" in " ".join(folder("plan").out.split())) == bool(kept)
    found = refactor(folder)
    assert (len(found["objects"]), len(found["doubtful"])) == (kept, int(not kept))


def test_what_holds_a_copy_of_a_secret_is_no_rename_either(folder):
    more = thing("copy", "each.value.result", 'for_each = { KEY = random_password.it["KEY"] }')
    change(folder, login("leaver", more), login("joiner", more))
    assert "refactor" not in folder("plan").out
    assert refactor(folder)["blocks"] == []


@pytest.mark.parametrize(("name", "kept"), [("leaver", 2), ("joiner", 0)])
def test_a_secret_goes_from_an_index_to_a_key_only_with_its_owner(folder, name, kept):
    code = 'resource "random_password" "it" {\n  for_each = { KEY = 1 }\n  length = 16\n}\n' + file_named(
        "KEY"
    )
    counted = code.replace("for_each = { KEY = 1 }", "count = 1").replace("KEY", "leaver")
    change(folder, counted, code.replace("KEY", name))
    assert len(refactor(folder)["objects"]) == kept


@pytest.mark.parametrize("repetition", ['for_each = toset(["KEY"])', ""], ids=["a key", "a name"])
def test_a_secret_does_not_ride_along_with_a_module_to_another_owner(folder, repetition):
    module = 'variable "v" {}\nresource "random_password" "it" { length = 16 }\n'
    folder.write(module + file_named("${var.v}"), "m/main.tf")
    code = call("user" if repetition else "KEY", f'{repetition}\nv = "KEY"')
    change(folder, code.replace("KEY", "leaver"), code.replace("KEY", "joiner"))
    assert refactor(folder)["blocks"] == []


def test_a_dry_run_and_a_no_write_nothing(folder):
    change(folder, thing("a", 1), thing("b", 1))
    state = (folder.path / "terraform.tfstate").read_bytes()
    assert refactor(folder, "-dry-run")["objects"] == [{"from": "terraform_data.a", "to": "terraform_data.b"}]
    assert "+  to   = terraform_data.b" in folder("refactor", 1, stdin="no\n").out
    assert not (folder.path / "moved.tf").exists()
    folder("refactor", stdin="yes\n")
    assert (folder.path / "moved.tf").exists() and (folder.path / "terraform.tfstate").read_bytes() == state


def layout(chance, values, era):
    """Random code that has one object for each value: in blocks of any shape, some of them in modules."""
    values, files = chance.sample(values, len(values)), {"main.tf": ""}
    for number in range(len(values)):
        some, values = values[: (size := chance.randint(1, 3))], values[size:]
        if not some:
            break
        name, keyed = f"{chance.choice([era, 'same'])}{number}", {f"{era}{value}": value for value in some}
        pairs = ", ".join(f"{key} = {value}" for key, value in keyed.items())
        shapes = [
            (f"{some}[count.index]", f"count = {len(some)}"),
            ("each.value", f"for_each = {{ {pairs} }}"),
        ]
        value, repetition = chance.choice(shapes + [(some[0], "")] * (len(some) == 1))
        # A kept name with other values is a replacement, so only the name of a keyed block may stay.
        name = name if "for_each" in repetition else f"{era}{number}"
        match chance.randrange(3):
            case 0:
                files["main.tf"] += thing(name, value, repetition)
            case 1:
                files[f"{era}{number}/main.tf"] = thing(chance.choice("ab"), value, repetition)
                files["main.tf"] += call(name, source=f"{era}{number}")
            case 2:
                files[f"{era}{number}/main.tf"] = 'variable "v" {}\n' + thing(chance.choice("ab"), "var.v")
                files["main.tf"] += call(name, f"{repetition}\nv = {value}", f"{era}{number}")
    return files


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_any_rearrangement_keeps_every_object(folder, seed):
    chance = random.Random(seed)
    values = list(range(1, chance.randint(3, 9)))
    change(folder, layout(chance, values, "old"), layout(chance, values, "new"))
    found = refactor(folder)
    assert len(found["blocks"]) <= len(found["objects"]) == len(values)
    assert "0 added, 0 changed, 0 destroyed" in folder("apply -auto-approve").out
    folder("plan -detailed-exitcode")
