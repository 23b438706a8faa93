"""The real AWS plugin behind a proxy that refuses or hides what it is told to."""

import json
import os
import urllib.request

import pytest

from benchmarks.limiter import limited

CODE = """
provider "aws" {
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}
resource "aws_sns_topic" "alerts" {
  name = "alerts"
}
"""


@pytest.fixture
def applied(folder, moto):
    folder.env |= moto | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    folder.write(CODE)
    folder("init")
    assert "throttled" not in folder("apply -auto-approve").out
    return folder


def test_throttling_inside_a_call_is_said_once_and_a_new_object_is_read_again(applied, moto):
    endpoint = moto["AWS_ENDPOINT_URL"]
    with limited(endpoint, 1000) as proxy:
        verdicts = iter([False, True, False])
        proxy.admit = lambda: next(verdicts, True)
        done = applied("plan -detailed-exitcode -timings", AWS_ENDPOINT_URL=proxy.url)
    assert [line for line in done.out.splitlines() if "throttled" in line] == [
        "Provider aws is throttled by AWS (SNS/GetTopicAttributes). Slowing down."
    ]
    assert done.err.endswith("Requests that were throttled:\n         2  aws\n")
    assert "HTTP Request" not in done.out + done.err

    # Another apply makes the object new again, however long the plan took.
    applied.write(CODE.replace('name = "alerts"', 'name = "alerts"\n  display_name = "Alerts"'))
    applied("apply -auto-approve")
    urllib.request.urlopen(f"{endpoint}/moto-api/reset", data=b"").close()
    with limited(endpoint, 1000) as proxy:
        lines = applied("plan -json", AWS_ENDPOINT_URL=proxy.url).out.splitlines()
    assert [each["changes"]["add"] for each in map(json.loads, lines) if "changes" in each] == [1]
    assert proxy.served > 1
