"""`trueup query`."""

from trueup.base.diagnostics import warning
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, option
from trueup.cli.options import INPUT, JSON, PARALLELISM, POLICIES, STATE, open_root
from trueup.cli.terminal import Terminal
from trueup.editing.generated import check_unused, write_blocks
from trueup.engine.query import Listing, query
from trueup.render.query import generated_blocks, listing_text, stream_listing
from trueup.run.session import open_session


async def _query(terminal: Terminal, args: Arguments) -> None:
    stream, generated = terminal.start_stream() if args["json"] else None, args["generate-config-out"]
    listings: list[Listing] = []

    def listed(listing: Listing) -> None:
        listings.append(listing)
        if stream:
            stream_listing(stream, listing, with_code=bool(generated))
        else:
            terminal.write(listing_text(listing))

    with open_root(terminal, args).with_request(queries=True) as root:
        if generated:
            check_unused(root.workdir, generated)
        with terminal.waiting():
            variables = root.variables
        async with open_session(root, "query", terminal.stop, read_only=True) as session:
            await query(session.run(), session.state, variables, bool(generated), listed)
    listings.sort(key=lambda listing: listing.address.sort_key())
    if not stream and (empty := [str(each.address) for each in listings if not each.found]):
        terminal.warn(warning(f"list block(s) [{', '.join(empty)}] returned 0 results."))
    if generated:
        write_blocks(root.workdir, generated, generated_blocks(listings))


QUERY = Command(
    _query,
    about="""It runs the list blocks of the .tfquery.hcl files in this folder, and prints each object's
    identity and name. It changes nothing, and takes no lock.""",
    example="trueup query -generate-config-out=found.tf",
    flags=[
        option(
            "generate-config-out", "FILE", "Write a resource and an import block for each to this new file."
        ),
        JSON,
        POLICIES,
        INPUT,
        PARALLELISM,
        *STATE,
    ],
    narrates=True,
)
