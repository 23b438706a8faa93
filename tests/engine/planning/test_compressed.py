"""A stored `base64gzip` result that another tool compressed differently is no change."""

import base64
import gzip
import hashlib
import random

import pytest

from tests.engine.cloud import Cloud, thing
from trueup.engine.changes import Action
from trueup.engine.events import Warned
from trueup.engine.planning.compressed import with_stored_compression
from trueup.functions.deflate import gzip as our_gzip
from trueup.values.value import string

SCRIPT = "echo hello; " * 40


def elsewhere(text, level=1):
    """As another release of Go might write it: the same header, and other choices after it."""
    packed = our_gzip(b"")[:10] + gzip.compress(text.encode(), level)[10:]
    return base64.b64encode(packed).decode()


def ours(text):
    return base64.b64encode(our_gzip(text.encode())).decode()


@pytest.fixture
def cloud(workdir):
    return Cloud(workdir)


@pytest.mark.parametrize("around", ["{}", "data: {} and more"])
def test_the_object_is_neither_replaced_nor_rewritten(cloud, around):
    stored = around.format(elsewhere(SCRIPT))
    assert elsewhere(SCRIPT) != ours(SCRIPT)
    cloud.run(thing("a", f'zone = "{stored}"'))
    zone = 'zone = "' + around.format(f'${{base64gzip("{SCRIPT}")}}') + '"'
    assert not cloud.plan_only(thing("a", zone)).has_changes

    cloud.run(thing("a", f'{zone}\nsize = "large"'))
    assert cloud.log == [("update", "a")]
    assert cloud.stored()["fake_thing.a"]["zone"] == stored

    (change,) = cloud.run(thing("a", zone.replace("hello", "world", 1))).changes
    assert change.action is Action.DELETE_THEN_CREATE


def test_a_replacement_for_a_digest_is_announced(cloud):
    cloud.run(thing("a", f'zone = "{hashlib.sha1(elsewhere(SCRIPT).encode()).hexdigest()}"'))
    cloud.plan_only(thing("a", f'zone = base64gzip("{SCRIPT}")'))
    warnings = [event.diagnostic.summary for event in cloud.events if isinstance(event, Warned)]
    assert warnings == ["Compression alone may cause this replacement"]


@pytest.mark.parametrize("seed", range(20))
def test_only_equal_text_is_kept(seed):
    dice = random.Random(seed)
    text = "".join(dice.choices("ab\né", k=dice.randrange(1, 2000)))
    stored, written = elsewhere(text, dice.randrange(10)), string(ours(text))
    assert with_stored_compression(string(stored), written).data == stored
    cut = base64.b64encode(base64.b64decode(stored)[:-1]).decode()
    doubled = base64.b64encode(base64.b64decode(stored) * 2).decode()
    for other in elsewhere(text + "a"), cut, doubled, f"{stored} ":
        assert with_stored_compression(string(other), written) is written
