"""`create_before_destroy`, where the new object may be the old one."""

import pytest

from tests.engine.cloud import THING, Cloud, changed, thing
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.events import Warned
from trueup.providers.protocol import Applied, Remote
from trueup.values.types import STRING
from trueup.values.value import null, string

FIRST = "lifecycle { create_before_destroy = true }"


class NamedCloud(Cloud):
    """It keeps each thing under the attributes in `key`, and a create takes over whatever is there."""

    key = ("name",)
    id = string("constant")
    unread = ()
    """The attributes that a read leaves as they were."""
    is_readable = True

    def place(self, value):
        return tuple(value.data[name].data for name in self.key)

    async def read(self, type, current, meta):
        if not self.is_readable:
            raise error("No answer")
        live = self.objects.get(self.place(current.value))
        kept = {name: current.value.data[name] for name in self.unread}
        return Remote(changed(live, **kept) if live else null(THING.type))

    async def apply(self, type, prior, planned, config, meta):
        if planned.value.is_null:
            if ("delete", prior.data["name"].data) in self.fails:
                return Applied(prior, diagnostics=error("Refused").diagnostics)
            self.objects.pop(self.place(prior), None)
            return Applied(planned.value)
        value = self.objects[self.place(planned.value)] = changed(planned.value, id=self.id)
        return Applied(value)

    def warnings(self):
        return [event.diagnostic.summary for event in self.events if isinstance(event, Warned)]


def in_zone(zone, body=""):
    return thing("a", f'zone = "{zone}"\n{body}\n{FIRST}')


@pytest.fixture(params=[string("constant"), null(STRING)], ids=["constant ID", "no ID"])
def cloud(workdir, request):
    made = NamedCloud(workdir)
    made.id = request.param
    made.run(in_zone("old"))
    return made


def test_an_object_that_the_create_took_over_is_not_deleted(cloud):
    cloud.run(in_zone("new"))
    assert cloud.objects["a",].data["zone"].data == "new"
    assert list(cloud.stored()) == ["fake_thing.a"]
    assert cloud.warnings() == ["Replaced object was not deleted"]


def test_another_object_with_the_same_id_is_deleted(cloud):
    cloud.key, cloud.objects = ("name", "zone"), {("a", "old"): cloud.objects["a",]}
    cloud.run(in_zone("new"))
    assert list(cloud.objects) == [("a", "new")] and not cloud.warnings()


def test_a_delete_that_took_the_new_object_is_an_error(cloud):
    cloud.unread = ("zone",)
    with pytest.raises(TrueupError, match="deleted the new one"):
        cloud.run(in_zone("new"))
    cloud.run(in_zone("new"))
    assert list(cloud.objects) == [("a",)]


def test_an_object_deposed_by_an_earlier_run_is_not_deleted_either(cloud):
    cloud.unread, cloud.fails = ("zone",), {("delete", "a")}
    with pytest.raises(TrueupError, match="Refused"):
        cloud.run(in_zone("new"))
    assert len(cloud.stored()) == 2
    cloud.unread, cloud.fails = (), set()
    cloud.run(in_zone("new"))
    assert list(cloud.objects) == [("a",)] and list(cloud.stored()) == ["fake_thing.a"]


def test_a_destroy_deletes_it_though_a_deposed_object_shares_it(cloud):
    cloud.unread, cloud.fails = ("zone",), {("delete", "a")}
    with pytest.raises(TrueupError, match="Refused"):
        cloud.run(in_zone("new"))
    cloud.unread, cloud.fails = (), set()
    cloud.run("")
    assert not cloud.objects and not cloud.stored()


def test_an_interrupt_during_the_delete_draws_a_warning(cloud):
    apply = cloud.apply

    def interrupt_the_delete(type, prior, planned, config, meta):
        if planned.value.is_null:
            cloud.interrupt()
        return apply(type, prior, planned, config, meta)

    cloud.unread, cloud.apply = ("zone",), interrupt_the_delete
    with pytest.raises(TrueupError, match="cancelled"):
        cloud.run(in_zone("new"))
    assert cloud.warnings() == ["The new object may have been deleted"]


def test_there_is_a_warning_if_the_provider_cannot_read(cloud):
    cloud.is_readable = False
    cloud.run(in_zone("new"), refresh=False)
    assert cloud.warnings() == ["The new object may have been deleted"]


def test_a_renamed_block_keeps_the_object_that_it_took_over(workdir):
    cloud, user = NamedCloud(workdir), thing("user", f"uses = [fake_thing.a.zone]\n{FIRST}")
    cloud.run(in_zone("old") + user)
    cloud.run((in_zone("new") + user).replace('"fake_thing" "a"', '"fake_thing" "b"').replace("g.a.", "g.b."))
    assert ("a",) in cloud.objects and sorted(cloud.stored()) == ["fake_thing.b", "fake_thing.user"]
