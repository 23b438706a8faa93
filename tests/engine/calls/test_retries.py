"""Calling again, on a fake clock: what is retried, for how long, and what never is."""

from contextlib import suppress
from itertools import pairwise, repeat

import pytest

from tests.engine.calls.weather import Weather, now, things
from tests.engine.cloud import THING, changed, thing
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.changes import Action
from trueup.providers.protocol import Applied, Remote
from trueup.state.journal.recorder import Recorder
from trueup.values.value import null, object_of, string

NOTHING = null(THING.type)
TOO_NEW = "InvalidParameterValueException: The role defined for the function cannot be assumed by Lambda."
EVERYTHING = 'retry {\n  match = "."\n}\n'


def refusal(*texts, value=NOTHING, identity=None):
    return Applied(value, identity=identity, diagnostics=[error(text).diagnostics[0] for text in texts])


@pytest.fixture
def cloud(workdir):
    return Weather(workdir)


@pytest.fixture
def built(cloud):
    cloud.go(thing("a"))
    return cloud


@pytest.mark.parametrize(
    "text",
    [
        "read tcp: connection reset by peer",
        "https response error StatusCode: 503",
        "googleapi: Error 429: Quota exceeded",
        "StatusCode: 400, api error RequestThrottledException: Try later",
        "StatusCode: 400, ProvisionedThroughputExceededException: Over the table's level",
        "StatusCode: 400, api error RequestTimeout: The socket was idle",
        "failed to get rate limit token, retry quota exceeded, 0 available, 5 requested",
        "exceeded maximum number of attempts, 1, api error Throttling: Rate exceeded",
    ],
)
def test_a_read_that_fails_for_a_passing_reason_is_tried_again(built, text):
    built.reads["a"] = iter([text, text])
    assert not built.go(thing("a")).has_changes
    assert len(built.times("read")) == 3
    assert built.notices.count("fake_thing.a: Reading failed. Trying again for up to 15s.") == 1


@pytest.mark.parametrize("text", ["AccessDenied", "StatusCode: 403", "no bucket named logs-503"])
def test_any_other_failed_read_is_final(built, text):
    built.reads["a"] = iter([text])
    with pytest.raises(TrueupError, match=text):
        built.go(thing("a"))
    assert len(built.times("read")) == 1


def test_reads_back_off_and_then_give_the_providers_error(built):
    built.reads["a"] = repeat("bad gateway")
    with pytest.raises(TrueupError, match="bad gateway"):
        built.go(thing("a"))
    waits = [later - earlier for earlier, later in pairwise(built.times("read"))]
    assert waits[0] < 0.6 and waits[3] > 2
    assert built.seconds == pytest.approx(15, abs=0.2)
    assert list(built.stored()) == ["fake_thing.a"]


def test_reads_that_failed_together_do_not_come_back_together(cloud):
    cloud.go(things(10))
    cloud.reads = {f"many-{n}": iter(["i/o timeout"]) for n in range(10)}
    cloud.go(things(10))
    assert len({round(time, 6) for time in cloud.times("read")[10:]}) > 5


def test_a_provider_that_gave_up_after_long_is_believed(built):
    built.latency = lambda name: 60
    built.reads["a"] = repeat("exceeded maximum number of attempts, 25, StatusCode: 503")
    with pytest.raises(TrueupError):
        built.go(thing("a"))
    assert len(built.times("read")) == 1


def test_a_new_object_that_reads_as_missing_is_read_again(built):
    built.is_new = lambda address: True
    built.reads["a"] = repeat(Remote(NOTHING), 2)
    found = built.go(thing("a"), applying=False)
    assert not found.has_changes and not found.drift


def test_an_old_object_that_reads_as_missing_is_gone(built):
    built.reads["a"] = repeat(Remote(NOTHING), 1)
    assert [change.action for change in built.go(thing("a"), applying=False).changes] == [Action.CREATE]
    assert len(built.times("read")) == 1


def test_new_objects_that_are_really_gone_share_one_wait_and_are_each_read_again(cloud):
    cloud.go(things(50))
    cloud.objects.clear()
    cloud.is_new = lambda address: True
    found = cloud.go(things(50), applying=False)
    assert [change.action for change in found.changes] == [Action.CREATE] * 50
    assert all(len(cloud.times("read", f"many-{n}")) >= 2 for n in range(50))
    assert 3 <= cloud.seconds < 4


def test_a_create_waits_for_a_new_role(cloud):
    cloud.applies["a"] = repeat(refusal(TOO_NEW), 3)
    cloud.go(thing("a"))
    assert len(cloud.times("apply")) == 4
    assert len(cloud.objects) == 1 and list(cloud.stored()) == ["fake_thing.a"]
    assert cloud.notices == [
        "fake_thing.a: Something it needs is not visible yet. Trying again for up to 120s."
    ]


def test_a_create_gives_up_after_two_minutes(cloud):
    cloud.applies["a"] = repeat(refusal(TOO_NEW))
    with pytest.raises(TrueupError, match="cannot be assumed"):
        cloud.go(thing("a"))
    assert cloud.seconds == pytest.approx(120, abs=0.2)
    assert not cloud.stored()


@pytest.mark.parametrize(
    "reply",
    [
        refusal("AccessDenied"),
        refusal("Rate exceeded"),
        refusal("Invalid IAM Instance Profile"),  # known, but for other types
        refusal(TOO_NEW, "and something else"),
        refusal(),
    ],
)
def test_a_create_with_an_error_that_is_not_known_is_final(cloud, reply):
    cloud.applies["a"] = iter([reply])
    with pytest.raises(TrueupError):
        cloud.go(thing("a"))
    assert len(cloud.times("apply")) == 1


@pytest.mark.parametrize(
    "reply",
    [
        refusal(f"waiting for Function (a) create: {TOO_NEW}"),
        refusal(TOO_NEW, identity=object_of({"name": string("a")})),
        refusal(TOO_NEW, "Provider returned invalid result"),
        refusal("connection reset by peer"),
        refusal("StatusCode: 500"),
        refusal("context deadline exceeded"),
        refusal("Post: EOF"),
    ],
)
def test_no_rule_repeats_a_create_that_may_have_made_something(cloud, reply):
    cloud.applies["a"] = iter([reply])
    with pytest.raises(TrueupError):
        cloud.go(thing("a"), EVERYTHING)
    assert len(cloud.times("apply")) == 1


def doubts_after(cloud, replies, settings=""):
    doubts = []

    class Doubting(Recorder):
        def doubt(self, address):
            doubts.append(address)

    cloud.applies["a"] = iter(replies)
    with suppress(TrueupError):
        cloud.go(thing("a"), settings, recorder=Doubting)
    return len(doubts)


@pytest.mark.parametrize(
    "text",
    [
        "creating Bucket: https response error StatusCode: 409, RequestID: 1, BucketAlreadyOwnedByYou",
        "googleapi: Error 403: Compute Engine API has not been used in project 1",
        "performing CreateOrUpdate: unexpected status 400 (400 Bad Request) with error: InvalidName",
        "POST https://api.example.com/orgs/acme/repos: 422 Repository creation failed",
        "An error occurred (AccessDenied) when calling the CreateRole operation",
        'namespaces "shop" already exists',
        'pods is forbidden: User "ci" cannot create resource',
        'Post "http://localhost/api/v1/namespaces": dial tcp 127.0.0.1:80: connect: connection refused',
        "open /etc/app.conf: permission denied",
    ],
)
def test_a_create_that_was_turned_down_leaves_no_doubt(cloud, text):
    assert doubts_after(cloud, [refusal(text)]) == 0


@pytest.mark.parametrize(
    "reply",
    [
        refusal("Something went wrong"),
        refusal("Attaching the role failed: The role app cannot be assumed."),
        refusal("https response error StatusCode: 0, canceled, context canceled"),
        refusal("StatusCode: 408"),
        refusal("StatusCode: 503"),
        refusal("waiting for Queue create: StatusCode: 403"),
        refusal("StatusCode: 400", "and something else"),
        refusal("StatusCode: 400", identity=object_of({"name": string("a")})),
        refusal(),
    ],
)
def test_any_other_create_that_gives_no_object_is_in_doubt_and_not_repeated(cloud, reply):
    assert doubts_after(cloud, [reply]) == 1
    assert len(cloud.times("apply")) == 1


@pytest.mark.parametrize(
    ("text", "doubts"),
    [
        ('namespaces "shop" not found', 0),
        ('pq: role "app" does not exist', 0),
        ("size must be at most 8", 0),
        ("Invalid image name", 0),
        ("reading the VM: not found", 1),
        ('Attaching the role failed: role "app" does not exist', 1),
        ("invalid character '<' looking for beginning of value", 1),
        ("invalid state: timeout", 1),
    ],
)
def test_everyday_words_for_a_bad_request_leave_no_doubt_unless_a_later_step_failed(cloud, text, doubts):
    assert doubts_after(cloud, iter([refusal(text)])) == doubts


def test_a_create_that_fails_once_the_run_is_cancelled_is_in_doubt_whatever_it_says(cloud):
    def replies():
        cloud.interrupt()
        yield refusal("StatusCode: 400")

    assert doubts_after(cloud, replies()) == 1


@pytest.mark.parametrize(("text", "doubts"), [("warming up", 2), (TOO_NEW, 2), ("StatusCode: 400", 0)])
def test_each_attempt_that_is_repeated_is_in_doubt_unless_its_status_clears_it(cloud, text, doubts):
    assert doubts_after(cloud, repeat(refusal(text), 2), EVERYTHING) == doubts
    assert list(cloud.stored()) == ["fake_thing.a"]


def test_a_create_that_fails_with_an_object_keeps_it_tainted(cloud):
    cloud.after_apply = lambda reply: refusal(TOO_NEW, value=changed(reply.value))
    with pytest.raises(TrueupError):
        cloud.go(thing("a"), EVERYTHING)
    assert len(cloud.objects) == 1
    assert [stored.tainted for stored in cloud.state.objects.values()] == [True]


def test_a_create_with_no_reply_is_not_repeated(cloud):
    def die(verb, name):
        raise error(TOO_NEW)

    cloud.on_call = die
    with pytest.raises(TrueupError):
        cloud.go(thing("a"), EVERYTHING)
    assert len(cloud.times("apply")) == 1


@pytest.mark.parametrize("text", [thing("a", 'size = "2"'), ""], ids=["update", "delete"])
def test_other_writes_are_not_repeated(built, text):
    built.applies["a"] = iter([refusal(TOO_NEW)])
    with pytest.raises(TrueupError):
        built.go(text, EVERYTHING)
    assert len(built.times("apply")) == 1


def test_no_attempt_starts_once_the_journal_is_lost(cloud):
    class Lost(Recorder):
        async def begin(self, address, operation, in_state_only):
            if cloud.calls:
                raise error("The lock was lost")

    cloud.applies["a"] = iter([refusal(TOO_NEW)])
    with pytest.raises(TrueupError, match="lock was lost"):
        cloud.go(thing("a"), recorder=Lost)
    assert not cloud.objects


def test_an_interrupt_ends_the_waiting(cloud):
    def replies():
        cloud.interrupt()
        yield refusal(TOO_NEW)

    cloud.applies["a"] = replies()
    with pytest.raises(TrueupError, match="cannot be assumed"):
        cloud.go(thing("a"))
    assert len(cloud.times("apply")) == 1 and cloud.seconds < 0.1


@pytest.mark.parametrize(
    ("rule", "text", "seconds"),
    [
        ('match = "zone .* is warming"', "zone b is warming", 120),
        ('match = "warming"\ntype = "fake_*"\ntimeout = "10m"', "zone b is warming", 600),
        ('match = "warming"\ntype = "aws_*"', "zone b is warming", 0),
        ('match = "assumed"\ntimeout = "0s"', TOO_NEW, 0),
    ],
)
def test_rules_in_the_settings(cloud, rule, text, seconds):
    cloud.applies["a"] = repeat(refusal(text))
    with pytest.raises(TrueupError):
        cloud.go(thing("a"), f"retry {{\n{rule}\n}}\n")
    assert cloud.seconds == pytest.approx(seconds, abs=0.2)


def test_a_rule_serves_reads_too(built):
    built.reads["a"] = iter(["zone b is warming"])
    assert not built.go(thing("a"), 'retry {\n  match = "warming"\n}\n').has_changes


@pytest.mark.parametrize(("latency", "stopped_after"), [(1, []), (60, [4, 5])])
def test_a_create_that_was_just_sent_is_given_time_and_then_its_provider_is_stopped_until_it_ends(
    cloud, latency, stopped_after
):
    stops = []

    async def stop():
        stops.append(round(now() - cloud.times("apply")[0]))

    cloud.stop, cloud.latency = stop, lambda name: cloud.interrupt() or latency
    with pytest.raises(TrueupError, match="cancelled"):
        cloud.go(thing("a"))
    assert (stops[:2], list(cloud.stored())) == (stopped_after, ["fake_thing.a"])
