import pytest

from tests.stacks.roots import Tree


@pytest.fixture
def tree(tmp_path, warm_trueup):
    """A folder of roots: `tree.add(network=TEXT)`, then `tree("stack plan")`."""
    return Tree(tmp_path, warm_trueup)
