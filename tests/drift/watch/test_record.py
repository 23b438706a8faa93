import msgspec
from hypothesis import given
from hypothesis import strategies as st

from tests.drift.reports.documents import finding
from trueup.drift.watch.chat import slack_text
from trueup.drift.watch.record import Memory, Watch

checks = st.lists(st.tuples(st.dictionaries(st.sampled_from("abc"), st.integers(2, 3)), *[st.booleans()] * 3))


@given(checks)
def test_the_receiver_ends_up_knowing_what_is_open_and_hears_nothing_twice(history):
    watch, heard = Watch(), {}
    last = {"a": 2}
    for number, (live, complete, has_webhook, is_delivered) in enumerate(
        [*history, (last, True, True, True)]
    ):
        memory = Memory(watch, f"time {number}", has_webhook)
        memory.saw([finding(key=key, live=value) for key, value in live.items()], complete)
        watch = msgspec.json.decode(msgspec.json.encode(watch), type=Watch)
        while has_webhook and is_delivered and watch.outbox:
            event = watch.outbox.pop(0)
            told = event.plain_finding()
            assert (event.type == "appeared") == (told["key"] not in heard)
            if event.type == "cleared":
                del heard[told["key"]]
            else:
                assert heard.get(told["key"]) != told["live"]
                heard[told["key"]] = told["live"]
        assert not (has_webhook and is_delivered) or live.items() <= heard.items()
    assert heard == last


def test_a_crowded_message_leads_with_what_widens_access():
    memory = Memory(Watch(), "now", True)
    tags = [finding(f"sky_box.b{n}", live="&" * 500) for n in range(40)]
    memory.saw([*tags, finding("sky_box.z", risk="high")], True)
    text = slack_text("app", memory.events)
    assert len(text) <= 2000 and "sky_box.z" in text.split("\n")[1] and text.endswith(" more.")


def test_one_alert_is_told_however_much_its_text_swells():
    memory = Memory(Watch(), "now", True)
    memory.saw([finding("sky_box.a", "&" * 500, state="&" * 500, live="&" * 500)], True)
    text = slack_text("&" * 500, memory.events)
    assert len(text) <= 2000 and "sky_box.a" in text
