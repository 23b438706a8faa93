"""Whether an apply may go on after the worker that began it was lost."""

from trueup.base.diagnostics import error
from trueup.config.model import Config
from trueup.engine.changes import Change, Plan, Reason
from trueup.render.style import abridged
from trueup.run.session import Session
from trueup.state.backend import Locking

_MOST_LISTED = 20


def refuse_blind_repeat(session: Session, approved: Plan, plan: Plan) -> None:
    """After a worker was lost, go on only if the lock and the journal account for all that it did."""
    assert session.locked
    root, state_file = session.root, session.root.store.state_file
    doubts = []
    if not root.request.lock or state_file.locking is Locking.NONE:
        doubts.append("The state is not locked, so the worker may still be at work.")
    if state_file.sidecar is None or state_file.caveat:
        doubts.append("This backend keeps no journal that every worker can read.")
    if approved.invocations:
        doubts.append("The plan invokes actions, and no record says which of them ran.")
    creating = {change.object for change in plan.changes if change.action.creates}
    for address in dict.fromkeys(
        item.address for item in session.locked.unsettled if item.address in creating
    ):
        doubts.append(f"{address} may have been created, but the answer was never recorded.")
    for change in plan.changes:
        if change.action.deletes and _has_provisioners(root.config, change):
            doubts.append(f"The provisioners of {change.object} may have run, in whole or in part.")
    if doubts:
        raise error(
            "The worker was lost during the apply",
            "What it had finished is in the state. The rest was not repeated:\n"
            + "".join(f"  - {each}\n" for each in abridged(doubts, _MOST_LISTED))
            + "\nLook into that, then plan again.",
        )


def _has_provisioners(config: Config, change: Change) -> bool:
    """Those that a delete runs, or those that leave an object tainted if they are cut short."""
    module = config.descendant(change.address.block.module)
    block = module.module.resources.get(change.address.resource) if module else None
    is_tainted = change.reason is Reason.TAINTED
    return block is not None and any(each.on_destroy or is_tainted for each in block.provisioners)
