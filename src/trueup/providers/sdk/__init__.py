"""Write a provider as Python classes, for trueup to run or to serve as a plugin. See docs/providers.md."""

from trueup.providers.sdk.errors import Error, NotFound
from trueup.providers.sdk.fields import argument, computed
from trueup.providers.sdk.kinds import Action, DataSource, Ephemeral, Resource, function
from trueup.providers.sdk.objects import Object
from trueup.providers.sdk.provider import Provider
from trueup.values.value import Value

__all__ = [
    "Action",
    "DataSource",
    "Ephemeral",
    "Error",
    "NotFound",
    "Object",
    "Provider",
    "Resource",
    "Value",
    "argument",
    "computed",
    "function",
]
