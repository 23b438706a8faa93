"""The functions that one module can call: the built-in ones, and those of the providers that it requires."""

from collections.abc import Iterator, Mapping
from functools import partial

from trueup.base.addresses import ProviderSource
from trueup.config.model import Module
from trueup.functions.declare import Parameter, make_function
from trueup.hcl.evaluation.scope import Function
from trueup.providers.protocol import Provider
from trueup.schema import Parameter as ParameterSchema
from trueup.schema import ProviderSchema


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

    def __getitem__(self, name: str) -> Function:
        if name not in self.provided:
            return self.built_in[name]
        own_name, schema, provider = self.provided[name]
        signature = schema.functions[own_name]
        return make_function(
            [_parameter(each) for each in signature.parameters],
            _parameter(signature.variadic) if signature.variadic else None,
            signature.returns,
            partial(provider.call_function, own_name),
        )

    def __iter__(self) -> Iterator[str]:
        yield from self.built_in
        yield from self.provided

    def __len__(self) -> int:
        return len(self.built_in) + len(self.provided)


def _parameter(schema: ParameterSchema) -> Parameter:
    return Parameter(
        schema.name, schema.type, allow_null=schema.allow_null, allow_unknown=schema.allow_unknown
    )
