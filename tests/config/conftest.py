"""Writing a configuration and loading it."""

import posixpath

import pytest

from trueup.config.files import Files
from trueup.config.loading.inputs import Inputs, VariableFlag
from trueup.config.loading.load import load_config


@pytest.fixture
def write(tmp_path):
    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return write_files


@pytest.fixture
def warned():
    return []


@pytest.fixture
def files(workdir):
    return Files(workdir)


@pytest.fixture
def load(files, write, warned):
    """Load a root of these files, or of one main.tf, whose modules are all local."""

    def locate(request):
        return posixpath.join(request.caller_folder, request.source)

    def load_root(texts, flags=(), **options):
        write({"main.tf": texts} if isinstance(texts, str) else texts)
        inputs = Inputs.gather(files, [VariableFlag(*flag) for flag in flags])
        return load_config(files, inputs, locate, warned.append, **options)

    return load_root
