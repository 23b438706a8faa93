import json

import pytest

from tests.render.plans import change, plan_of, thing
from trueup.base.addresses import Instance, ObjectAddress
from trueup.engine.changes import Action, Reason
from trueup.engine.events import Activity, Finished, ProvisionerOutput, Started
from trueup.render.progress import Progress
from trueup.render.stream import JsonStream
from trueup.render.style import PLAIN
from trueup.values.value import NULL, SENSITIVE, object_of, string

ADDRESS = ObjectAddress(Instance.parse("demo_thing.a"))
SECRET_ID = object_of({"id": string("leak").marked(SENSITIVE)})


class Screen:
    now = 0.0
    text = ""

    def write(self, text):
        self.text += text

    def progress(self, live=False):
        return Progress(self.write, PLAIN, live, lambda: self.now)

    def stream(self):
        return JsonStream(self.write, lambda: self.now)

    def messages(self):
        return [json.loads(line) for line in self.text.splitlines()]


@pytest.mark.parametrize(
    ("event", "line"),
    [
        (Started(Activity.CREATE, ADDRESS, NULL), ": Creating..."),
        (Started(Activity.REFRESH, ADDRESS, thing(1)), ": Refreshing state... [id=t-1]"),
        (Started(Activity.IMPORT, ADDRESS, string("i")), ": Preparing import... [id=i]"),
        (
            Started(Activity.IMPORT, ADDRESS, thing(None)),
            ": Preparing import... [identity=data=<null>,id=t-1]",
        ),
        (Started(Activity.DELETE, ADDRESS, SECRET_ID), ": Destroying..."),
        (Started(Activity.DELETE, ADDRESS, thing(1).marked(SENSITIVE)), ": Destroying..."),
        (Started(Activity.UPDATE, ADDRESS, thing(1, "a\n\x1b")), ": Modifying... [id=a\\n\\x1b]"),
        (Finished(Activity.CREATE, ADDRESS, thing(1), 65.2), ": Creation complete after 1m5s [id=t-1]"),
        (Finished(Activity.DELETE, ADDRESS, NULL, 3600), ": Destruction complete after 1h0m0s"),
        (ProvisionerOutput(ADDRESS.instance, "local-exec", "hi\x1b[2J\r\n"), " (local-exec): hi\\x1b[2J"),
    ],
)
def test_plain_lines(event, line):
    screen = Screen()
    screen.progress()(event)
    assert screen.text == f"demo_thing.a{line}\n"


def test_a_reminder_comes_every_ten_seconds_until_the_end():
    screen = Screen()
    progress = screen.progress()
    progress(Started(Activity.UPDATE, ADDRESS, thing(1)))
    for screen.now in range(1, 40):
        if screen.now == 25:
            progress(Finished(Activity.UPDATE, ADDRESS, thing(1), 25, failed=True))
        progress.tick()
    assert screen.text.splitlines()[1:] == [
        f"demo_thing.a: Still modifying... [id=t-1, 00m{seconds}s elapsed]" for seconds in (10, 20)
    ]


def test_the_summary_counts_what_succeeded():
    progress = Screen().progress()
    for activity in (Activity.IMPORT, Activity.IMPORT, Activity.DELETE, Activity.CREATE, Activity.FORGET):
        progress(Finished(activity, ADDRESS, NULL, 0))
    progress(Finished(Activity.UPDATE, ADDRESS, NULL, 0, failed=True))
    assert (
        progress.summary(False)
        == "\nApply complete! Resources: 1 imported, 1 added, 0 changed, 1 destroyed.\n"
    )
    assert progress.summary(True) == "\nDestroy complete! Resources: 1 destroyed.\n"


def test_the_live_area_stays_small_and_is_gone_at_the_end():
    screen = Screen()
    progress = screen.progress(live=True)
    addresses = [ObjectAddress(Instance.parse(f"demo_thing.a[{n}]")) for n in range(8)]
    for address in addresses:
        progress(Started(Activity.CREATE, address, NULL))
    screen.now, screen.text = 12, ""
    progress.tick()
    assert "12s  creating demo_thing.a[0]" in screen.text and "and 3 more" in screen.text
    assert screen.text.count("\n") == 6 and screen.text.endswith("\x1b[6A")
    for address in addresses:
        screen.text = ""
        progress(Finished(Activity.CREATE, address, NULL, 12))
    assert screen.text == "\x1b[Jdemo_thing.a[7]: Creation complete after 12s\n"


def test_the_stream_of_an_apply():
    screen = Screen()
    stream = screen.stream()
    stream(Started(Activity.CREATE, ADDRESS, NULL))
    screen.now = 10
    stream.tick()
    stream(Finished(Activity.CREATE, ADDRESS, SECRET_ID, 11))
    stream.summary(destroy=False)
    stream.outputs({"password": string("leak").marked(SENSITIVE)})
    assert [(found["type"], found["@message"]) for found in screen.messages()] == [
        ("apply_start", "demo_thing.a: Creating..."),
        ("apply_progress", "demo_thing.a: Still creating... [10s elapsed]"),
        ("apply_complete", "demo_thing.a: Creation complete after 11s"),
        ("change_summary", "Apply complete! Resources: 1 added, 0 changed, 0 destroyed."),
        ("outputs", "Outputs: 1"),
    ]
    assert "leak" not in screen.text


def test_the_stream_of_a_plan():
    screen = Screen()
    address = 'module.m.demo_thing.a["k"]'
    screen.stream().planned(
        plan_of(change(Action.CREATE_THEN_DELETE, address=address, reason=Reason.TAINTED))
    )
    planned, summary = screen.messages()
    assert planned["change"] == {
        "resource": {
            "addr": address,
            "module": "module.m",
            "resource": 'demo_thing.a["k"]',
            "implied_provider": "demo",
            "resource_type": "demo_thing",
            "resource_name": "a",
            "resource_key": "k",
        },
        "action": "replace",
        "reason": "tainted",
    }
    assert summary["@message"] == "Plan: 1 to add, 0 to change, 1 to destroy."
