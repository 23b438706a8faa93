"""What `state split` writes in each root."""

import random
import shutil

import pytest

from tests.support.schemas import conforms

LAYERED = """\
# Copyright Shop

variable "cidr" {
  type = string
}

variable "name" { default = "shop" }
variable "size" { default = 2 }

locals {
  # Used by both.
  prefix       = "${var.name}-prod"
  network_name = "${local.prefix}-net" # Only the network's.
  replicas     = var.size * 2
}

# ---- Network ----

# The one network.
resource "terraform_data" "vpc" {
  input = "${local.network_name}:${var.cidr}" # Never change this.
}

resource "terraform_data" "web" {
  input      = [local.prefix, local.replicas, terraform_data.vpc.id]
  depends_on = [terraform_data.vpc]
}

output "vpc_id" {
  value = terraform_data.vpc.id
}
"""
NETWORK = """\
# Copyright Shop

variable "cidr" {
  type = string
}

variable "name" { default = "shop" }

locals {
  # Used by both.
  prefix       = "${var.name}-prod"
  network_name = "${local.prefix}-net" # Only the network's.
}

# ---- Network ----

# The one network.
resource "terraform_data" "vpc" {
  input = "${local.network_name}:${var.cidr}" # Never change this.
}

output "vpc_id" {
  value = terraform_data.vpc.id
}
"""
REST = """\
# Copyright Shop

variable "name" { default = "shop" }
variable "size" { default = 2 }

locals {
  # Used by both.
  prefix   = "${var.name}-prod"
  replicas = var.size * 2
}

# ---- Network ----

resource "terraform_data" "web" {
  input      = [local.prefix, local.replicas, data.terraform_remote_state.network.outputs.vpc_id]
  depends_on = [data.terraform_remote_state.network]
}

output "vpc_id" {
  value = data.terraform_remote_state.network.outputs.vpc_id
}
"""
PAIR = """
resource "terraform_data" "vpc" {}
resource "terraform_data" "web" { input = terraform_data.vpc.id }
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "dress",
    [str, lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text],
    ids=["clean", "crlf", "bom"],
)
def test_each_root_gets_what_it_needs_with_its_comments(app, network, dress):
    app.write(dress('# The range.\ncidr = "10.0.0.0/16"\nname = "shop"\nsize = 3\n'), "terraform.tfvars")
    app.applied(dress(LAYERED))
    outputs = app.json("output -json")
    app.split("terraform_data.vpc")
    assert network.read() == dress(NETWORK)
    assert app.read() == dress(REST)
    assert network.read("terraform.tfvars") == dress('# The range.\ncidr = "10.0.0.0/16"\nname = "shop"\n')
    assert app.read("terraform.tfvars") == dress('name = "shop"\nsize = 3\n')
    assert (network.addresses(), app.addresses()) == (["terraform_data.vpc"], ["terraform_data.web"])
    assert network.stored()["lineage"] != app.stored()["lineage"]
    assert "terraform_data.vpc" not in app.stored()["resources"][0]["instances"][0].get("dependencies", [])
    assert network.is_settled() and app.is_settled()
    assert app.json("output -json") == outputs


def test_a_file_with_no_last_newline_and_one_that_is_emptied(app, network):
    app.write('# Networks\n\nresource "terraform_data" "vpc" {}\n\n# The end', "network.tf")
    app.write('output "web" { value = 1 }', "outputs.tf")
    app.applied('resource "terraform_data" "web" { input = terraform_data.vpc.id }')
    app.split("terraform_data.vpc")
    assert network.read("network.tf") == '# Networks\n\nresource "terraform_data" "vpc" {}\n\n# The end'
    assert not (app.path / "network.tf").exists()
    assert network.is_settled() and app.is_settled()


@pytest.mark.real_parts
def test_the_new_root_reads_the_old_one(app, network):
    app.write('output "web" { value = terraform_data.web.id }\noutput "kept" { value = 1 }', "outputs.tf")
    app.applied(PAIR)
    printed = app.split("terraform_data.web").out
    assert "Outputs leave this root" in printed
    assert app.read("outputs.tf").startswith('output "kept" { value = 1 }\n')
    assert set(app.json("output -json")) == {"kept", "terraform_data_vpc_id"}
    assert set(network.json("output -json")) == {"web"}
    assert 'path = "../app/terraform.tfstate"' in network.read("remote_state.tf")
    assert network.is_settled("tofu") and app.is_settled("tofu")


def test_roots_that_share_nothing_are_not_joined(app, network):
    app.applied('resource "terraform_data" "vpc" {}\nresource "terraform_data" "web" {}\n')
    app.split("terraform_data.vpc")
    assert [path.name for root in (app, network) for path in root.path.glob("*.tf")] == ["main.tf"] * 2


def test_a_change_in_one_root_reaches_the_other(app, network):
    app.applied(PAIR)
    app.split("terraform_data.vpc")
    network("apply -auto-approve -replace=terraform_data.vpc")
    assert network.json("output -json terraform_data_vpc_id") in app("plan -detailed-exitcode", 2).out


@pytest.mark.real_parts
def test_every_way_of_referring_crosses(app, network):
    app.write(
        'variable "in" {}\noutput "out" { value = var.in }\noutput "none" { value = null }', "m/main.tf"
    )
    app.applied("""
resource "terraform_data" "counted" {
  count = 2
  input = { n = count.index }
}
resource "terraform_data" "absent" { count = 0 }
resource "terraform_data" "keyed" {
  for_each = toset(["a", "b"])
  input    = each.key
}
module "one" {
  source = "./m"
  in     = toset(["x"])
}
module "many" {
  source   = "./m"
  for_each = terraform_data.keyed
  in       = each.value.id
}
resource "terraform_data" "by_key" {
  for_each = terraform_data.keyed
  input    = [each.value.id, terraform_data.keyed[each.key].output, module.many[each.key].out]
}
resource "terraform_data" "web" {
  for_each = module.one.out
  input = [
    terraform_data.counted[1].output.n,
    terraform_data.counted.0.id,
    terraform_data.counted[*].id,
    terraform_data.counted.*.id,
    terraform_data.counted[*].output.n,
    terraform_data.counted[length(terraform_data.keyed) - 1].id,
    try(terraform_data.absent[0].id, "none"),
    resource.terraform_data.keyed["a"]["id"],
    [for each in module.many : each.out],
    module.one.none,
    "in a ${module.many["b"].out} template",
    <<-EOT
      %{for each in terraform_data.counted}${each.id}%{endfor}
    EOT
  ]
}
check "sound" {
  assert {
    condition     = terraform_data.counted[0].id != terraform_data.web["x"].id
    error_message = "They are one."
  }
}
""")
    app.split("terraform_data.counted terraform_data.absent terraform_data.keyed module.one module.many")
    assert "outputs.terraform_data_counted_output[1].n," in app.read()
    assert 'source = "../app/m"' in network.read()
    assert network.is_settled("tofu", "terraform") and app.is_settled("tofu", "terraform")


@pytest.mark.real_parts
def test_what_was_sensitive_stays_so_and_nothing_else_becomes_so(app, network):
    app.with_plugins()
    app.write('token = "hunter2-hunter2"\n', "secret.auto.tfvars")
    (app.path / "secret.auto.tfvars").chmod(0o600)
    app.write("secret.*\n", ".gitignore")
    app.applied("""
variable "token" { sensitive = true }
resource "random_password" "db" {
  length  = 12
  keepers = { token = var.token }
}
resource "random_password" "users" {
  for_each = toset(["a", "b"])
  length   = 12
}
resource "random_password" "spare" {
  count  = 2
  length = 12
}
resource "terraform_data" "web" {
  triggers_replace = [
    random_password.db.result, random_password.spare[*].result, random_password.users["a"].result
  ]
}
resource "terraform_data" "user" {
  for_each = random_password.users
  triggers_replace = { size = each.value.length, password = each.value.result }
}
output "size" { value = random_password.db.length }
""")
    password = app.stored()["resources"][0]["instances"][0]["attributes"]["result"]
    printed = app.split("random_password.db random_password.users random_password.spare")
    shown = "".join([printed.out, printed.err, network("output").out, app("show").out])
    code = "".join(path.read_text() for path in app.path.parent.glob("*/*.tf"))
    assert password not in shown + code and "hunter2" not in shown + code
    assert (network.path / "secret.auto.tfvars").stat().st_mode & 0o777 == 0o600
    assert network.read(".gitignore") == "secret.*\n"
    assert "hashicorp/random" in network.read(".terraform.lock.hcl")
    assert network.is_settled("terraform", "tofu") and app.is_settled("terraform", "tofu")


def test_providers_data_sources_and_overrides_go_where_they_are_used(app, network):
    app.write("text", "motd")
    app.write('resource "random_id" "vpc" { byte_length = var.bytes }\n', "override.tf")
    app.applied("""
terraform {
  required_version = ">= 1.6"
  required_providers {
    random = { source = "hashicorp/random" }
    local  = { source = "hashicorp/local" }
    null   = { source = "hashicorp/null" }
  }
}
variable "bytes" { default = 6 }
provider "random" { alias = "west" }
provider "null" {}
data "local_file" "both" { filename = "motd" }
data "local_file" "theirs" { filename = "${path.module}/motd" }
resource "random_id" "vpc" {
  provider    = random.west
  byte_length = 2
  keepers     = { a = data.local_file.both.id, b = data.local_file.theirs.id }
}
resource "null_resource" "web" { triggers = { a = data.local_file.both.id } }
""")
    done = conforms("state-split", app.json("state split -auto-approve -json -into=../network random_id.vpc"))
    assert done["moved"] == ["data.local_file.theirs", "provider.random.west", "random_id.vpc", "var.bytes"]
    assert done["shared"] == ["data.local_file.both"]
    assert (done["status"], done["objects"], done["reader"]) == ("done", ["random_id.vpc"], None)
    assert "null" not in network.read() and ">= 1.6" in network.read()
    assert app.addresses() == ["data.local_file.both", "null_resource.web"]
    assert network.is_settled() and app.is_settled()


@pytest.mark.slow
@pytest.mark.parametrize("into", ["../network", "../layers/deep/network", "network"])
def test_files_still_resolve(app, into):
    files = [
        "a.tpl",
        "b.txt",
        "site/x.html",
        "run.sh",
        "../shared/c.txt",
        "../shared/d.txt",
        "m/e.txt",
        "web.txt",
    ]
    for name in files:
        app.write("text", name)
    app.write('resource "terraform_data" "it" { input = ["m", file("${path.module}/e.txt")] }', "m/main.tf")
    app.write('resource "terraform_data" "it" { input = "${path.module}/lambda.zip" }', "held/main.tf")
    app.applied("""
locals { name = "b" }
module "m" { source = "./m" }
module "held" { source = "./held" }
resource "local_file" "made" {
  filename = "${path.module}/out/made"
  content = join(",", [
    templatefile("${path.module}/a.tpl", {}),
    file(format("%s.txt", local.name)),
    file("${path.root}/../shared/c.txt"),
    file("../shared/d.txt"),
    join(",", fileset(path.module, "site/*")),
  ])
  provisioner "local-exec" { command = "cat ./run.sh" }
}
resource "terraform_data" "web" { input = file("web.txt") }
""")
    app(f"state split -auto-approve -into={into} local_file.made module.m module.held")
    new = app.beside(into)
    copied = {str(path.relative_to(new.path)) for path in new.path.rglob("[!.]*") if path.is_file()}
    assert {name for name in copied if not name.startswith((".", "terraform."))} == {
        *("main.tf", "a.tpl", "b.txt", "site/x.html", "run.sh", "out/made", "held/main.tf")
    }
    assert new.is_settled() and app.is_settled()
    assert not list(app.path.parent.rglob("*trueup-split*"))


def test_moved_import_and_removed_blocks_follow_their_objects_even_when_pending(app, network):
    app.write('resource "terraform_data" "old" {}', "m/main.tf")
    app.applied(PAIR.replace("vpc", "first") + 'module "m" { source = "./m" }')
    app.write("", "m/main.tf")
    app.write(
        PAIR
        + """
module "m" { source = "./m" }
resource "terraform_data" "found" {}
"""
    )
    blocks = """\
moved {
  from = terraform_data.first
  to   = terraform_data.second
}
moved {
  from = terraform_data.second
  to   = terraform_data.vpc
}
import {
  to = terraform_data.found
  id = "found"
}
removed {
  from = module.m.terraform_data.old
  lifecycle { destroy = false }
}
"""
    staying = "moved {\n  from = terraform_data.www\n  to   = terraform_data.web\n}\n"
    app.write(blocks + staying, "moved.tf")
    assert "share the changes" in app.split("terraform_data.vpc terraform_data.found module.m").out
    assert (network.read("moved.tf"), app.read("moved.tf")) == (blocks, staying)
    assert "1 imported, 0 added, 0 changed, 0 destroyed" in network("apply -auto-approve").out
    assert network.addresses() == ["terraform_data.found", "terraform_data.vpc"]
    assert app.is_settled()


def test_variables_come_from_every_kind_of_place(app, network):
    app.write('{"a": {"x": 1}, "kept": 2}', "terraform.tfvars.json")
    app.write('b = "prod"\n', "env/prod.tfvars")
    app.write('b = "dev"\nkept = 3\n', "dev.tfvars")
    app.write('c = "far"\n', "../common.tfvars")
    flags = "-var-file=env/prod.tfvars -var-file=../common.tfvars -var=d=typed"
    variables = "".join(f'variable "{name}" {{}}\n' for name in ("a", "b", "c", "d", "kept"))
    app.applied(
        variables + 'resource "terraform_data" "vpc" { input = [var.a, var.b, var.c, var.d] }\n'
        'resource "terraform_data" "web" { input = var.kept }\n',
        flags,
    )
    assert "No file that it gets has var.c, var.d." in app.split(f"{flags} terraform_data.vpc").out
    assert (network.read("dev.tfvars"), app.read("dev.tfvars")) == ('b = "dev"\n', "kept = 3\n")
    assert app.read("../common.tfvars") == 'c = "far"\n'
    assert network.is_settled(flags=flags) and app.is_settled(flags="-var-file=env/prod.tfvars")


def test_the_guards_hold_in_the_new_root(app, network):
    app.write('protect { types = ["terraform_data"] }\nstack { var_files = ["a.tfvars"] }\n', "trueup.hcl")
    app.applied(PAIR)
    app.split("terraform_data.vpc")
    assert '"../app/a.tfvars"' in network.read("trueup.hcl")
    assert "-allow-destroy" in network("destroy -auto-approve", 1).err


def test_a_dry_run_and_a_no_write_nothing(app, network):
    app.applied(PAIR)
    before = app.snapshot()
    line = "state split -into=../network terraform_data.vpc"
    outline = conforms("state-split", app.json(f"{line} -dry-run -json"))
    assert (outline["status"], outline["reader"]) == ("proved", "old")
    assert outline["location"] == "../network/terraform.tfstate"
    assert "terraform_data_vpc_id" in app(line, 1, stdin="no\n").out
    app(f"{line} -json", 1)
    assert app.snapshot() == before
    app(line, stdin="yes\n")
    assert network.addresses() == ["terraform_data.vpc"]
    assert "already" in app(line).out


def test_a_downloaded_module_is_not_fetched_again(app, network):
    app.write('resource "terraform_data" "it" { input = path.module }', "../package/main.tf")
    archive = shutil.make_archive(app.path.parent / "module", "zip", app.path.parent / "package")
    app.applied(f'module "vpc" {{ source = "file://{archive}" }}\nresource "terraform_data" "web" {{}}\n')
    (app.path.parent / "module.zip").unlink()
    app.split("module.vpc")
    assert network.is_settled() and app.is_settled()


def test_a_python_provider_goes_along(app, network):
    app.write(
        "from trueup.providers import sdk\n"
        "class Mine(sdk.Provider): pass\n"
        "@Mine.register('mine_thing')\n"
        "class Thing(sdk.Resource[Mine]):\n"
        "    name: str\n"
        "    def create(self): pass\n",
        "mine.py",
    )
    app.write('provider "mine" { python = "mine:Mine" }', "trueup.hcl")
    app.applied(PAIR + 'resource "mine_thing" "it" { name = "it" }')
    app.split("mine_thing.it")
    assert network.is_settled() and app.is_settled()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_any_cut_is_refused_for_a_cycle_or_changes_nothing(app, network, seed):
    chance = random.Random(seed)
    needs = [chance.sample(range(n), min(n, chance.randint(0, 2))) for n in range(6)]
    blocks = []
    for n, needed in enumerate(needs):
        ids = ", ".join(chance.choice([f"terraform_data.n{m}.id", f"local.n{m}"]) for m in needed)
        blocks += [
            f'# About n{n}.\nresource "terraform_data" "n{n}" {{\n  input = [{ids}]\n}}\n',
            f"locals {{\n  n{n} = upper(terraform_data.n{n}.id)\n}}\n",
            f'output "n{n}" {{ value = [local.n{n}, local.n{chance.randrange(6)}] }}\n',
        ]
    chance.shuffle(blocks)
    app.write(chance.choice(["", "\n"]).join(blocks[9:]), "other.tf")
    app.applied("\n".join(blocks[:9]))
    outputs, moving = app.json("output -json"), chance.sample(range(6), chance.randint(1, 3))
    words = " ".join(f"terraform_data.n{n}" for n in moving)
    ways = {n in moving for n, needed in enumerate(needs) for m in needed if (n in moving) != (m in moving)}
    if len(ways) == 2:
        assert "cycle" in app.refuses(words)
        return
    app.split(words)
    assert network.addresses() == sorted(words.split())
    assert network.is_settled() and app.is_settled()
    assert outputs.items() <= (app.json("output -json") | network.json("output -json")).items()
    code = "".join(path.read_text() for path in network.path.glob("*.tf"))
    assert {n for n in range(6) if f"# About n{n}.\nresource" in code} == set(moving)
