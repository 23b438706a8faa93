"""The commands that read the state: `state list`, `identities`, `pull` and `show`."""

from trueup.base.addresses import Instance, ObjectAddress, Target
from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, option
from trueup.cli.options import JSON, JSON_LOG, SHOW_SENSITIVE, STATE, open_root
from trueup.cli.terminal import Terminal
from trueup.run.state_edits import existing, find_instances, find_object, identities
from trueup.state.format.file import encode_state


def _list(terminal: Terminal, args: Arguments) -> None:
    with open_root(terminal, args) as root:
        state = existing(root.store.read())
    found = find_instances(state, [Target.parse(text) for text in args.operands], args["id"])
    terminal.write("".join(f"{instance}\n" for instance in found))


def _identities(terminal: Terminal, args: Arguments) -> None:
    args.require_json()
    with open_root(terminal, args) as root:
        state = existing(root.store.read())
    found = find_instances(state, [Target.parse(text) for text in args.operands], args["id"])
    terminal.reveal()
    terminal.say_json(identities(state, found), indent=True)


def _pull(terminal: Terminal, args: Arguments) -> None:
    with open_root(terminal, args) as root:
        root.refuse_changed_sources()
        state = root.store.read()
    if state.lineage or state.objects:
        terminal.reveal()
        terminal.say(encode_state(state).decode())


async def _show(terminal: Terminal, args: Arguments) -> None:
    from trueup.config.versions import Constraints
    from trueup.render.state import object_text
    from trueup.run.plugins import provider_schemas
    from trueup.run.sensitivity import learn_stored

    address = ObjectAddress(Instance.parse(args.operands[0]))
    with open_root(terminal, args) as root:
        stored = find_object(state := existing(root.store.read()), address)
        await learn_stored(root, state)
        schemas = await provider_schemas(root, {stored.provider.source: Constraints()}, state)
    if args["json"] or terminal.json_file:
        from trueup.render.json.state import object_json

        terminal.give_json(object_json(address, stored, schemas), whole=True)
    if not args["json"]:
        terminal.say(object_text(address, stored, schemas, terminal.style))


_ID = option("id", "ID", "List only the instances whose id attribute is this.")
LIST = Command(
    _list,
    about="Each ADDRESS is a module, a resource or an instance. Without any, all instances are listed.",
    example="trueup state list module.network",
    flags=[_ID, *JSON_LOG, *STATE],
    operands="[ADDRESS...]",
)
IDENTITIES = Command(
    _identities,
    about="An identity is what an import block can name an object by. Instances without one are left out.",
    example="trueup state identities -json aws_s3_bucket.logs",
    flags=[JSON, _ID, *STATE],
    operands="[ADDRESS...]",
)
PULL = Command(
    _pull,
    about="It works with any backend. The output holds sensitive values in the clear.",
    example="trueup state pull > copy.tfstate",
    flags=STATE,
)
SHOW = Command(
    _show,
    about="Sensitive values are masked, except in JSON, as for show.",
    example="trueup state show 'aws_instance.web[0]'",
    flags=[SHOW_SENSITIVE, JSON, JSON_INTO, *STATE],
    operands="ADDRESS",
)
