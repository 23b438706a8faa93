"""A root's graph of dependencies, for the commands that only look at it."""

from trueup.config.loading.requirements import provider_requirements
from trueup.engine.graph.loading import Graph
from trueup.run.plugins import provider_schemas
from trueup.run.root import Root


async def root_graph(root: Root) -> Graph:
    """It takes the providers' schemas, but no state, credentials or variables' values."""
    return Graph(root.config, await provider_schemas(root, provider_requirements(root.config)), root.warn)
