from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from trueup.state.access.disk import FolderSidecar


def test_many_runs_may_be_the_first_to_use_a_folder(tmp_path):
    together = Barrier(20)

    def first_use(number):
        together.wait()
        FolderSidecar(tmp_path, f"state-{number}").put("heartbeat", b"1")

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(first_use, range(20)))
    assert (tmp_path / ".trueup/.gitignore").read_text() == "*\n"
    assert len(list(tmp_path.glob(".trueup/*/heartbeat"))) == 20
