"""Which objects count as written a moment ago."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from trueup.run.root import Root
from trueup.state import recent


def new_objects(workdir, monkeypatch, moment):
    monkeypatch.setattr(recent, "datetime", SimpleNamespace(now=lambda zone: moment))
    with Root(workdir) as root:
        state = root.store.read(None)
        writes = recent.RecentWrites(lambda: root.store, state)
        return [str(address) for address in state.objects if writes.includes(address)]


def test_an_object_is_new_for_a_minute(folder, workdir, monkeypatch):
    folder.write('resource "terraform_data" "a" {}')
    folder("init")
    before = datetime.now(UTC)
    folder("apply -auto-approve")
    after = datetime.now(UTC)
    assert new_objects(workdir, monkeypatch, before + timedelta(seconds=55)) == ["terraform_data.a"]
    assert new_objects(workdir, monkeypatch, after + timedelta(seconds=65)) == []
