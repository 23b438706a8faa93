"""A cipher for each thing that the encryption block names: the state, plans and remote states."""

from __future__ import annotations

from collections.abc import Sequence

from trueup import schema
from trueup.base.diagnostics import error, suggestion
from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.static import as_reference
from trueup.hcl.syntax.tree import Attribute, Block, Body
from trueup.state.encryption.cipher import NO_CIPHER, Cipher, Encryption
from trueup.state.encryption.declarations import Declarations, Target
from trueup.state.encryption.envelope import AesGcm, EnvelopeCipher
from trueup.state.encryption.keyring import Keyring
from trueup.values.convert import ConversionError, convert
from trueup.values.types import BOOL, NUMBER, STRING, list_type

_AES_GCM = schema.Block(
    {
        "keys": schema.Attribute(STRING, required=True),
        "aad": schema.Attribute(list_type(NUMBER), optional=True),
    }
)


def encryption_for(bodies: Sequence[Body], scope: Scope | None, workdir: Workdir) -> Encryption:
    declared = Declarations()
    for body in bodies:
        declared.add(body)
    keyring = Keyring(declared, scope, workdir)
    ciphers: dict[tuple[str, ...], Cipher] = {
        name: EnvelopeCipher(_methods(target, declared, keyring), keyring)
        for name, target in declared.targets.items()
    }
    state, plan, default = (ciphers.get((name,), NO_CIPHER) for name in ("state", "plan", "default"))
    # The keys are fetched now, so that errored.tfstate can be encrypted after the network has gone.
    for cipher in (state, plan):
        cipher.encrypt(b"")

    def remote_state(address: str) -> Cipher:
        name = address.replace("data.terraform_remote_state.", "", 1).removeprefix("module.")
        return ciphers.get(("remote_state_data_source", name), default)

    return Encryption(state, plan, remote_state)


def _methods(target: Target, declared: Declarations, keyring: Keyring) -> list[AesGcm | None]:
    if target.method is None:
        detail = 'This block needs a "method", in the code or in TF_ENCRYPTION.'
        raise error("Missing encryption method", detail, target.header)
    methods = [_method(_named(named, declared), keyring) for named in (target.method, *target.fallbacks)]
    for enforced in target.enforced:
        if _is_true(enforced, keyring) and None in methods:
            detail = "Encryption is enforced here, so neither the method nor a fallback may be unencrypted."
            raise error("Unencrypted method is forbidden", detail, enforced.span)
    return methods


def _named(attribute: Attribute, declared: Declarations) -> Block:
    reference = as_reference(attribute.expr)
    steps = [step.key for step in reference.steps if isinstance(step.key, str)] if reference else []
    if reference is None or reference.root != "method" or not len(steps) == len(reference.steps) == 2:
        detail = "Name a method block here, like method.aes_gcm.main."
        raise error("Invalid encryption method identifier", detail, attribute.expr.span)
    address = ".".join(("method", *steps))
    if address not in declared.blocks:
        detail = f"There is no {address}.{suggestion(address, declared.blocks)}"
        raise error("Reference to undeclared encryption method", detail, attribute.expr.span)
    return declared.blocks[address]


def _method(block: Block, keyring: Keyring) -> AesGcm | None:
    type, name = block.labels
    if type == "unencrypted":
        keyring.settings(block, schema.Block({}))
        return None
    if type != "aes_gcm":
        detail = f'trueup has no "{type}" method. It has aes_gcm and unencrypted.'
        raise error("Unsupported encryption method type", detail, block.header)
    settings = keyring.settings(block, _AES_GCM)
    try:
        aad = bytes(settings.get("aad", ()))
    except (TypeError, ValueError):
        detail = '"aad" must be a list of whole numbers from 0 to 255.'
        raise error("Invalid method configuration", detail, block.header) from None
    return AesGcm(f"method.{type}.{name}", settings["keys"], aad, block.header)


def _is_true(attribute: Attribute, keyring: Keyring) -> bool:
    try:
        return convert(keyring.value(attribute), BOOL).data is True
    except ConversionError:
        detail = f'"{attribute.name}" must be true or false.'
        raise error("Incorrect attribute value type", detail, attribute.expr.span) from None
