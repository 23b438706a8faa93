"""Each chat service gets the body that it takes, within its limit, and nobody's text is markup there."""

import json

import pytest

from tests.drift.boxes import applied
from trueup.drift.watch.webhook import Webhook

MARKUP = "<users/all> <at>Ann</at> [x](http://example.com) `{{DATE(2020-01-01T00:00:00Z)}}`"


@pytest.mark.parametrize(
    ("host", "format"),
    [
        ("hooks.slack.com", "slack"),
        ("chat.googleapis.com", "google-chat"),
        ("acme.webhook.office.com", "teams"),
        ("prod-1.westus.logic.azure.com:443", "teams"),
        ("a.b.environment.api.powerplatform.com", "teams"),
        ("prod-1.usgovtexas.logic.azure.us", "teams"),
        ("a.b.environment.api.gov.powerplatform.microsoft.us", "teams"),
        ("chat.googleapis.com.example.com", "slack"),
    ],
)
def test_the_host_chooses_the_format(host, format):
    assert Webhook(f"https://{host}/hook", {}).format == format


def posted(folder, hook, watch, format):
    world = applied(folder)
    world.change("a.note", MARKUP)
    world.change("b.tags", {f"{n}{'語' * 150}": "語" * 150 for n in range(45)})
    watch(2, f"-webhook-format={format}")
    (body,) = hook.bodies
    assert len(json.dumps(body, ensure_ascii=False).encode()) < 28_000
    return body


def test_google_chat_gets_only_a_text(folder, hook, watch):
    body = posted(folder, hook, watch, "google-chat")
    assert list(body) == ["text"] and "`sky_box.a.note` changed" in body["text"]
    assert "users/all" in body["text"] and "<" not in body["text"] and body["text"].endswith(" more.")
    assert all(line.count("`") % 2 == 0 for line in body["text"].splitlines())


def test_teams_gets_a_card_whose_texts_take_no_markdown(folder, hook, watch):
    body = posted(folder, hook, watch, "teams")
    (attachment,) = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert {run["type"] for run in runs} == {"TextRun"}
    text = "".join(run["text"] for run in runs)
    assert "sky_box.a.note changed" in text and "[x](http://example.com)" in text and text.endswith(" more.")
    assert "<at>" not in text and "{{" not in text
