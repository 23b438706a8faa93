import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from trueup.state.disk import FolderShelf, replace_file, staged


def test_many_runs_may_be_the_first_to_use_a_folder(tmp_path):
    together = Barrier(20)

    def first_use(number):
        together.wait()
        FolderShelf(tmp_path, f"state-{number}").put("heartbeat", b"1")

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(first_use, range(20)))
    assert (tmp_path / ".trueup/.gitignore").read_text() == "*\n"
    assert len(list(tmp_path.glob(".trueup/*/heartbeat"))) == 20


def test_two_writers_of_one_file_each_write_it_whole(tmp_path):
    path = tmp_path / "state"
    with staged(path, b"first", 0o600) as (draft, _):
        replace_file(path, b"second")
        assert path.read_bytes() == b"second"
        draft.replace(path)
    assert path.read_bytes() == b"first"
    assert list(tmp_path.iterdir()) == [path]


def test_the_next_write_clears_away_what_a_killed_one_left(tmp_path):
    program = (
        "import os, pathlib; from trueup.state.disk import staged\n"
        "with staged(pathlib.Path('a+b'), b'secret', 0o600): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"secret"]
    replace_file(tmp_path / "a+b", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["a+b"]
