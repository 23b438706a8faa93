"""The root modules that the benchmarks run, each as its files' text by name, for a number of instances."""

from pathlib import Path

ESTATE = Path(__file__).parent.parent / "tests" / "conformance" / "estate"


def hello(size):
    """Two resources, so the time is all start-up."""
    return {
        "main.tf": """
resource "random_pet" "guest" {}

resource "local_file" "greeting" {
  filename = "greeting.txt"
  content  = "Hello, ${random_pet.guest.id}"
}
"""
    }


def flat(size):
    """One block with many instances and no references."""
    return {
        "main.tf": f"""
resource "null_resource" "worker" {{
  count = {size}
  triggers = {{
    host = "worker-${{count.index}}"
    rack = element(["north", "south", "west"], count.index)
  }}
}}
"""
    }


def paired(size):
    """Two blocks, where each instance of the second looks up one instance of the first."""
    # `range` gives at most 1,024 numbers, hence the product.
    return {
        "main.tf": f"""
locals {{
  tenants = toset([for pair in setproduct(range({size // 100}), range(50)) : "t${{pair[0]}}x${{pair[1]}}"])
}}

resource "random_id" "key" {{
  for_each    = local.tenants
  byte_length = 8
  keepers     = {{ tenant = each.key }}
}}

resource "null_resource" "grant" {{
  for_each = local.tenants
  triggers = {{ key = random_id.key[each.key].hex }}
}}
"""
    }


def modules(size):
    """Many instances of a module of five resources."""
    return {
        "main.tf": f"""
module "shop" {{
  source = "./shop"
  count  = {size // 5}
  prefix = "shop-${{count.index}}"
  labels = {{ owner = "retail", plan = count.index % 2 == 0 ? "basic" : "premium" }}
}}

output "fronts" {{
  value = {{ for index, shop in module.shop : index => shop.front }}
}}
""",
        "shop/main.tf": """
variable "prefix" { type = string }
variable "labels" { type = map(string) }

locals {
  labels = merge(var.labels, { shop = var.prefix })
}

resource "random_id" "salt" {
  byte_length = 4
}

resource "null_resource" "store" {
  for_each = toset(["cart", "orders", "stock"])
  triggers = merge(local.labels, { name = format("%s-%s-%s", var.prefix, each.key, random_id.salt.hex) })
}

resource "null_resource" "front" {
  triggers = { stores = jsonencode({ for name, store in null_resource.store : name => store.id }) }
}

output "front" {
  value = null_resource.front.id
}
""",
    }


def estate(size):
    """44 AWS resources under two provider configurations. It needs moto."""
    files = [*ESTATE.rglob("*.tf"), *ESTATE.glob("*.tfvars")]
    return {str(file.relative_to(ESTATE)): file.read_text() for file in files}


def distant(size):
    """Policies in a real Vault that is a round trip away. `edited` changes the code of one of them."""
    return {
        "main.tf": f"""
provider "vault" {{
  skip_child_token = true
}}

variable "edited" {{
  type    = number
  default = -1
}}

resource "vault_policy" "service" {{
  count  = {size}
  name   = "service-${{count.index}}"
  policy = jsonencode({{
    path = {{ "kv/${{count.index}}" = {{ capabilities = [count.index == var.edited ? "list" : "read"] }} }}
  }})
}}
"""
    }


def crowded(size):
    """A quarter as many, behind a server that works on only ten requests at once."""
    return distant(size // 4)


WORKLOADS = {each.__name__: each for each in (distant, crowded, hello, flat, paired, modules, estate)}
SIZED = ("flat", "paired", "modules")
