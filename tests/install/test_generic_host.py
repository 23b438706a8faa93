"""`localterraform.com` stands for the service that keeps the root's state."""

import pytest

from tests.install.site import zip_of

USES = """
terraform {
  required_providers {
    dns = { source = "localterraform.com/acme/dns" }
  }
}
module "vpc" { source = "localterraform.com/acme/vpc/aws" }
"""


@pytest.mark.real_parts
@pytest.mark.parametrize(
    "block", ['cloud { hostname = "HOST" }', 'backend "remote" { hostname = "HOST" }', "cloud {}"]
)
def test_its_modules_and_providers_come_from_there_with_that_hosts_token(user, site, key, block):
    site.publish("acme/dns", "1.0.0", key)
    site.pages["/m/acme/vpc/aws/versions"] = {"modules": [{"versions": [{"version": "1.0.0"}]}]}
    site.pages["/m/acme/vpc/aws/1.0.0/download"] = {"location": "/a.zip"}
    site.pages["/a.zip"] = zip_of({"main.tf": b""})
    user.configure(f'credentials "{site.host}" {{ token = "s3cret" }}')
    if "HOST" not in block:
        user.env["TF_CLOUD_HOSTNAME"] = site.host
    (user.root / "main.tf").write_text(f"terraform {{\n{block.replace('HOST', site.host)}\n}}\n{USES}")
    user.run("trueup", "init", "-backend=false")
    assert list(user.locks()) == ["localterraform.com/acme/dns"]
    assert [request.headers["Authorization"] for request in site.asked("versions")] == ["Bearer s3cret"] * 2


def test_without_such_a_service_it_is_refused(folder):
    folder.write(USES)
    assert "cloud block or remote backend" in " ".join(folder("init -no-color", code=1).err.split())
