"""Requests and refusals, as the AWS plugin's log shows them."""

import json

import pytest

from trueup.base.addresses import ProviderSource
from trueup.base.workdir import Workdir
from trueup.providers.plugin.log import PluginLog
from trueup.providers.plugin.traffic import TrafficLog


class Heard(list):
    rate = None

    def request(self):
        self.append("request")
        return 0.0

    def refuse(self, cause):
        self.append(cause)
        return 0.0


def line(message, level="debug", **fields):
    entry = {"@level": level, "@message": message, "rpc.method": "IAM/GetRole"}
    entry |= {name.replace("_", ".", 1): value for name, value in fields.items()}
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def response(status, body):
    return line("HTTP Response Received", http_status_code=status, http_body=body)


def sift(chunks, keep_debug=False):
    log = TrafficLog(keep_debug)
    log.traffic = Heard()
    return b"".join(map(log.sift, [*chunks, b""])), log.traffic


@pytest.mark.parametrize(
    ("status", "body", "refused"),
    [
        (400, "<Code>Throttling</Code>", True),
        (429, "", True),
        (503, "<Code>SlowDown</Code>", True),
        (400, '{"__type":"LimitExceededException","message":"Rate exceeded for stream"}', True),
        (400, "<Code>PriorRequestNotComplete</Code>", True),
        (400, '{"__type":"LimitExceededException","message":"Too many rules"}', False),
        (404, '{"message":"No alarm is named LambdaThrottles"}', False),
        (404, "<Code>NoSuchEntity</Code>", False),
        (200, '{"ThrottlingRateLimit":5,"http.status_code":429}', False),
    ],
)
def test_which_responses_are_refusals(status, body, refused):
    assert sift([response(status, body)])[1] == ["AWS (IAM/GetRole)"] * refused


@pytest.mark.parametrize("size", [1, 7, 4096])
def test_lines_may_be_cut_anywhere_and_requests_are_not_kept(size):
    warning = line("Deprecated", "warn")
    text = line("HTTP Request Sent", http_body="hunter2") + warning + response(429, "") + b"panic: no end"
    chunks = [text[at : at + size] for at in range(0, len(text), size)]
    assert sift(chunks) == (warning + b"panic: no end", ["request", "AWS (IAM/GetRole)"])
    assert sift(chunks, keep_debug=True)[0] == text


@pytest.mark.parametrize(
    ("name", "env", "watched"),
    [
        ("aws", {}, True),
        ("aws", {"TF_LOG": "warn"}, True),
        ("aws", {"TF_LOG_PROVIDER_AWS": "trace"}, True),
        ("aws", {"TF_LOG_PROVIDER_AWS": "off"}, False),
        ("random", {}, False),
    ],
)
def test_a_plugin_is_watched_only_if_it_will_log_its_requests(tmp_path, name, env, watched):
    log = PluginLog(Workdir(tmp_path, env, tmp_path), ProviderSource.implied(name))
    assert (log.requests is not None) == watched
