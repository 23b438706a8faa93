import errno
import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from trueup.base.atomic import PRIVATE, replace_file, staged, write_file

either = pytest.mark.parametrize("write", [replace_file, write_file])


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
        "import os, pathlib; from trueup.base.atomic import staged\n"
        "with staged(pathlib.Path('a+b'), b'secret', 0o600): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"secret"]
    replace_file(tmp_path / "a+b", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["a+b"]


def test_the_draft_of_a_writer_in_another_container_stays(tmp_path):
    with (tmp_path / ".a.9999999-0123abcd.new").open("w") as draft:
        fcntl.flock(draft, fcntl.LOCK_EX)
        replace_file(tmp_path / "a", b"new")
        assert os.path.exists(draft.name)


@either
def test_a_file_keeps_its_owner_its_mode_and_the_link_to_it(write, tmp_path):
    file, link = tmp_path / ("long" * 60), tmp_path / "link"
    file.write_text("old")
    link.symlink_to(file.name)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(file, *owner)
    file.chmod(0o775)
    write(link, b"new")
    status = file.stat()
    assert (file.read_text(), status.st_mode & 0o777, status.st_uid, status.st_gid) == ("new", 0o775, *owner)
    write(link, b"secret", PRIVATE)
    assert link.is_symlink() and not file.stat().st_mode & 0o066


@pytest.mark.parametrize("text", [b"", b"ab", b"longer than before"])
def test_a_users_file_keeps_its_hard_links(text, tmp_path):
    (tmp_path / "a").write_text("before")
    os.link(tmp_path / "a", tmp_path / "b")
    write_file(tmp_path / "a", text)
    assert (tmp_path / "b").read_bytes() == text


def test_a_file_that_this_user_could_not_give_back_is_written_in_place(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    (file := tmp_path / "a").write_text("old")
    inode = file.stat().st_ino
    monkeypatch.setattr(os, "replace", refuse)
    write_file(file, b"new")
    assert (file.read_text(), file.stat().st_ino, os.listdir(tmp_path)) == ("new", inode, ["a"])


@either
def test_a_pipe_is_written_through(write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit((tmp_path / "pipe").read_bytes)
        write(tmp_path / "link", b"data")
    assert received.result() == b"data" and (tmp_path / "pipe").is_fifo()


@either
def test_a_descriptor_that_leads_to_a_file_keeps_what_it_had(write, tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before ")
        write(tmp_path / "stdout", b"data")
        log.write(b" after")
    assert (tmp_path / "log").read_bytes() == b"before data after"
