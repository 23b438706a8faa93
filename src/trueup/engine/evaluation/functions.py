"""The functions that one module can call: the built-in ones, and those of the providers that it requires."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from trueup.base.addresses import ProviderSource
from trueup.config.model import Module
from trueup.functions.declare import Parameter, make_function
from trueup.hcl.evaluation.scope import Function
from trueup.providers.protocol import Provider
from trueup.schema import FunctionSchema, ProviderSchema
from trueup.schema import Parameter as ParameterSchema
from trueup.values.value import Value


class ModuleFunctions(Mapping[str, Function]):
    def __init__(
        self,
        built_in: Mapping[str, Function],
        module: Module,
        providers: Mapping[ProviderSource, tuple[ProviderSchema, Provider]],
    ) -> None:
        self.built_in = built_in
        self.provided = {
            f"provider::{local_name}::{name}": (name, *providers[required.source])
            for local_name, required in module.required_providers.items()
            if required.source in providers
            for name in providers[required.source][0].functions
        }
        self.configured: dict[str, Function] = {}
        """Those of configured providers, each added before the first block that calls it is evaluated."""

    def __getitem__(self, name: str) -> Function:
        if name not in self.provided:
            return self.configured.get(name) or self.built_in[name]
        own_name, schema, provider = self.provided[name]
        return provider_function(schema.functions[own_name], partial(provider.call_function, own_name))

    def __iter__(self) -> Iterator[str]:
        yield from self.built_in
        yield from self.provided
        yield from self.configured

    def __len__(self) -> int:
        return len(self.built_in) + len(self.provided) + len(self.configured)


def provider_function(signature: FunctionSchema, call: Callable[[Sequence[Value]], Value]) -> Function:
    variadic = _parameter(signature.variadic) if signature.variadic else None
    return make_function(list(map(_parameter, signature.parameters)), variadic, signature.returns, call)


def _parameter(schema: ParameterSchema) -> Parameter:
    return Parameter(
        schema.name, schema.type, allow_null=schema.allow_null, allow_unknown=schema.allow_unknown
    )
