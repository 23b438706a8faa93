"""What one run puts between the engine and the world: the test's providers, mocks and overrides."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from trueup.base.addresses import Instance, Mode, ModuleInstance, ProviderConfig, Target, module_path
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.config.blocks.merge import empty_body
from trueup.config.loading.requirements import provider_requirements
from trueup.config.model import Config, ProviderName
from trueup.config.tests.mocks import Canned, SuppliedProvider
from trueup.config.tests.runs import RunBlock, RunFile
from trueup.engine.calls.connections import connect
from trueup.engine.calls.gate import Connection
from trueup.engine.evaluation.expansion import for_each_items, key_names
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import placed
from trueup.engine.events import Warned
from trueup.engine.graph.decoder import Decoder
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Literal
from trueup.testing.mock import MockProvider
from trueup.values.value import NULL, Value


class RunHarness:
    def __init__(self, file: RunFile, run: RunBlock, config: Config, scope: Scope, known_early: bool) -> None:
        """`known_early` is for the mocks that have no `override_during`."""
        self.frame: Frame
        """The root module, in the latest plan or apply."""
        self.chose_timing = False
        """Whether `known_early` has been used."""
        self.mocked: set[Instance] = set()
        """The instances that a mock or an override has answered for."""
        self._known_early = known_early
        self._scope = scope
        self._seed = f"{file.name} {run.name}"
        self._overrides = [run.overrides, file.overrides]
        self._supplied = {
            ProviderConfig((), config.module.provider_source(name.name), name.alias): supplied
            for name, supplied in supplied_providers(file, run, config).items()
        }
        self._configs: dict[ProviderConfig, tuple[Decoder, Value]] = {}
        self._values: dict[Canned, Value] = {}

    def watch(self, root: Frame) -> None:
        self.frame = root

    def outputs(self, module: ModuleInstance) -> Mapping[str, Value] | None:
        canned = _most_exact(self._overrides, Target(module))
        return (self._evaluated(canned).data or {}) if canned else None

    async def connection(self, run: Run, address: ProviderConfig, user: Instance) -> Connection | None:
        supplied = self._supplied.get(address._replace(key=None))
        mock = supplied.mock if supplied else None
        canned = _most_exact([*self._overrides, mock.overrides if mock else {}], Target(*user))
        if supplied and mock and not canned:
            fallback = Canned(None, mock.during, supplied.block.block.header)
            canned = mock.defaults.get(user.resource[:2], fallback)
        if canned is None:
            return await self._configured(run, address, supplied) if supplied else None
        self.mocked.add(user)
        self.chose_timing |= canned.during is None and user.resource.mode is Mode.MANAGED
        early = self._known_early if canned.during is None else canned.during == "plan"
        schema, real = (
            await run.providers.schema(address.source),
            await run.providers.instance(address.source),
        )
        given = self._evaluated(canned).deeply_unmarked()
        return Connection(address, schema, MockProvider(real, schema, given, f"{self._seed} {user}", early))

    def _evaluated(self, canned: Canned) -> Value:
        if canned.values and canned not in self._values:
            value = evaluate(canned.values, self._scope)
            if not (value.is_wholly_known and (value.is_null or value.type.is_keyed)):
                detail = 'Give an object of known values, such as { id = "abc" }.'
                raise error("Invalid mock values", detail, canned.values.span)
            self._values[canned] = value
        return self._values.get(canned, NULL)

    async def _configured(self, run: Run, address: ProviderConfig, supplied: SuppliedProvider) -> Connection:
        block, schema = supplied.block, await run.providers.schema(address.source)
        if address not in self._configs:
            scope = self._scope
            if block.for_each:
                items = for_each_items(block.for_each, scope)
                if address.key not in items:
                    detail = f"The module uses {address}, but this for_each has no such key."
                    raise error("Provider configuration not present", detail, block.for_each.span)
                scope = scope.child(key_names(address.key, items[address.key]))
            decoder = Decoder(block.body, schema.provider, block.block.header)
            self._configs[address] = decoder, decoder.decode(scope)
        decoder, config = self._configs[address]

        def warn(warnings: Sequence[Diagnostic]) -> None:
            for each in placed(warnings, decoder, str(address), config):
                run.emit(Warned(each))

        try:
            return await connect(run.providers, address, config.deeply_unmarked(), warn)
        except TrueupError as problem:
            raise TrueupError(placed(problem.diagnostics, decoder, str(address), config)) from None


def supplied_providers(file: RunFile, run: RunBlock, config: Config) -> dict[ProviderName, SuppliedProvider]:
    """Those that a run passes, without any that its module has no use for."""
    needed = provider_requirements(config)
    passed = file.providers if run.providers is None else run.providers
    return {name: each for name, each in passed.items() if config.module.provider_source(name.name) in needed}


def under_test(file: RunFile, run: RunBlock, config: Config) -> Config:
    """The configuration with an empty block for each provider that the harness will answer for."""
    providers = dict(config.module.providers)
    for name, supplied in supplied_providers(file, run, config).items():
        header, own = supplied.block.block.header, providers.get(name)
        repeats = own.for_each if own else supplied.block.for_each
        for_each = Literal(header, NULL) if repeats else None
        providers[name] = replace(supplied.block, name=name, body=empty_body(header), for_each=for_each)
    return _rebuilt(replace(config, module=replace(config.module, providers=providers)), protects=True)


def unprotected(config: Config) -> Config:
    """Without `prevent_destroy`, which guards real objects and would only keep a test's from going."""
    return _rebuilt(config, protects=False)


def missing_targets(overrides: Mapping[Target, Canned], configs: Sequence[Config]) -> Iterator[Diagnostic]:
    for target, canned in overrides.items():
        modules = filter(None, (config.descendant(module_path(target.module)) for config in configs))
        if not any(target.resource in (None, *each.module.resources) for each in modules):
            detail = f"The configuration under test has no {target}, so this overrides nothing."
            yield warning("Invalid override target", detail, canned.span)


def _rebuilt(config: Config, protects: bool, parent: Config | None = None) -> Config:
    module = config.module
    if not protects:
        resources = {
            name: replace(block, prevent_destroy=False, protected_if=None)
            for name, block in module.resources.items()
        }
        module = replace(module, resources=resources)
    copy = replace(config, module=module, parent=parent)
    copy.children = {name: _rebuilt(child, protects, copy) for name, child in config.children.items()}
    return copy


def _most_exact(levels: Sequence[Mapping[Target, Canned]], found: Target) -> Canned | None:
    """From the first level that has an override for it. A target with no key stands for every key."""
    keys = _keys(found)
    for overrides in levels:
        matches = [
            target
            for target in overrides
            if (target.resource, module_path(target.module)) == (found.resource, module_path(found.module))
            and all(wanted in (None, key) for wanted, key in zip(_keys(target), keys, strict=True))
        ]
        if matches:
            return overrides[min(matches, key=lambda target: _keys(target).count(None))]
    return None


def _keys(target: Target) -> list[object]:
    return [*(key for _, key in target.module), target.key]
