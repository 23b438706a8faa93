"""An archive stays inside its folder and its limits."""

from contextlib import suppress
from tarfile import FIFOTYPE, LNKTYPE, SYMTYPE

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.install.site import tar_of, zip_of
from trueup.base.diagnostics import TrueupError
from trueup.install.packages import archives
from trueup.install.packages.hashes import folder_hash, zipped_files_hash


def unpack(top, data):
    (top / "archive").write_bytes(data)
    archives.unpack(top / "archive", "zip" if data.startswith(b"PK") else "tgz", top / "package")
    return top / "package"


@pytest.mark.parametrize(
    "data",
    [
        zip_of({"../out": b"x"}),
        zip_of({"a\\..\\..\\out": b"x"}),
        tar_of({"a/../../out": b"x"}),
        tar_of({"link": (SYMTYPE, "..")}),
        tar_of({"link": (SYMTYPE, "/")}),
        tar_of({"link": (LNKTYPE, "../archive")}),
        tar_of({"up": (SYMTYPE, ".."), "up/out": (SYMTYPE, "archive")}),
        tar_of({"second": (SYMTYPE, "here/.."), "here": (SYMTYPE, ".")}),
        tar_of({"pipe": (FIFOTYPE, "")}),
    ],
    ids=range(9),
)
def test_escapes_are_refused(tmp_path, data):
    with pytest.raises(TrueupError, match="Unsafe archive"):
        unpack(tmp_path, data)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["archive", "package"]


@pytest.mark.parametrize(
    "data",
    [zip_of({"é.tf": b""}), zip_of({"__.tf": b""}).replace(b"__", "é".encode())],
    ids=["flagged", "not"],
)
def test_names_in_utf8(tmp_path, workdir, data):
    package = unpack(tmp_path, data)
    assert [path.name for path in package.iterdir()] == ["é.tf"]
    assert zipped_files_hash(tmp_path / "archive") == folder_hash(package, workdir)


def test_links_within_the_package_work(tmp_path):
    folder = unpack(tmp_path, tar_of({"./a": b"x", "b/soft": (SYMTYPE, "../a"), "hard": (LNKTYPE, "./a")}))
    assert (folder / "b/soft").read_bytes() == (folder / "hard").read_bytes() == b"x"


@pytest.mark.parametrize("pack", [zip_of, tar_of])
@pytest.mark.parametrize("files", [{"a": b"x" * 11}, dict.fromkeys("abcd", b""), {"a/" * 101 + "a": b""}])
def test_limits(tmp_path, monkeypatch, pack, files):
    monkeypatch.setattr(archives, "MAX_BYTES", 10)
    monkeypatch.setattr(archives, "MAX_ENTRIES", 3)
    with pytest.raises(TrueupError, match="too large"):
        unpack(tmp_path, pack(files))


names = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)


@given(
    st.dictionaries(names, st.just(b"x") | st.tuples(st.sampled_from([SYMTYPE, LNKTYPE]), names), max_size=4)
)
def test_nothing_is_written_outside(tmp_path_factory, files):
    top = tmp_path_factory.mktemp("top")
    with suppress(TrueupError, OSError):
        unpack(top, tar_of(files))
    assert sorted(path.name for path in top.iterdir()) == ["archive", "package"]


def test_a_huge_header_is_not_read(tmp_path):
    with pytest.raises(TrueupError, match="impossible size"):
        unpack(tmp_path, tar_of({"a" * (archives.MAX_HEADER + 1): b""}))
