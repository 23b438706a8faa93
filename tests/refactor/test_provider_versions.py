"""The record of the providers' versions in the last apply."""

from trueup.base.addresses import ProviderSource
from trueup.state.access.clock import Clock
from trueup.state.access.disk import FolderSidecar
from trueup.state.provider_versions import read_provider_versions, record_provider_versions
from trueup.state.sidecars import GuardedSidecar

AWS, TIME = ProviderSource.implied("aws"), ProviderSource.implied("time")
FORMAT_1 = b'{"version":1,"providers":{"registry.terraform.io/hashicorp/aws":"5.0.0"}}'


def test_format_1_is_read_and_only_a_whole_apply_moves_a_version_on(tmp_path):
    sidecar = GuardedSidecar(FolderSidecar(tmp_path, "it"), Clock())
    sidecar.put("providers", FORMAT_1)
    record_provider_versions(sidecar, {AWS: "6.0.0", TIME: "1.0.0"}, whole=False)
    assert read_provider_versions(sidecar) == {AWS: "5.0.0", TIME: "1.0.0"}
    record_provider_versions(sidecar, {AWS: "6.0.0"}, whole=True)
    assert read_provider_versions(sidecar) == {AWS: "6.0.0"}


def test_a_record_that_can_not_be_read_never_stops_a_plan(tmp_path):
    sidecar = GuardedSidecar(FolderSidecar(tmp_path, "it"), Clock())
    for data in (b"{", FORMAT_1.replace(b":1,", b":2,"), FORMAT_1.replace(b"hashicorp", b"//")):
        sidecar.put("providers", data)
        assert read_provider_versions(sidecar) == {}
