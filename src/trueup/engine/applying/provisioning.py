"""Running the provisioners of one instance."""

from collections.abc import Iterable

from trueup.base.addresses import Instance
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.evaluation.subject import placed
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import ProvisionerFinished, ProvisionerOutput, ProvisionerStarted
from trueup.engine.graph.nodes import ProvisionerCall
from trueup.hcl.evaluation.scope import Scope
from trueup.provisioners.protocol import Invocation
from trueup.secrets.known import current
from trueup.secrets.learning import learn_marked
from trueup.secrets.marking import traced
from trueup.secrets.reach import Reach
from trueup.values.value import NULL, SENSITIVE, Value


async def provision(walk: Walk, address: Instance, calls: Iterable[ProvisionerCall], scope: Scope) -> None:
    for call in calls:
        config = call.decoder.decode(scope)
        connection = call.connection.decode(scope) if call.connection else None
        walk.run.emit(ProvisionerStarted(address, call.block.type))
        try:
            await _run(walk, address, call, config, connection)
        except TrueupError as problem:
            walk.run.emit(ProvisionerFinished(address, call.block.type, failed=True))
            if config.deep_marks:
                # Its error would quote the command and its output, in any encoding.
                problem = error(
                    problem.diagnostics[0].summary,
                    "The details are hidden, since its configuration has sensitive values.",
                )
            failures = placed(problem.diagnostics, call.decoder, str(address), connection or NULL)
            if not call.block.continue_on_failure or walk.run.stop.is_set():
                raise TrueupError(failures) from None
        else:
            walk.run.emit(ProvisionerFinished(address, call.block.type))


async def _run(
    walk: Walk, address: Instance, call: ProvisionerCall, config: Value, connection: Value | None
) -> None:
    secrets = current()
    learn_marked(secrets, connection or NULL)

    def output(line: str) -> None:
        walk.run.emit(ProvisionerOutput(address, call.block.type, line))

    if marks := config.deep_marks:
        output(
            f"(output suppressed due to {'sensitive' if marks & SENSITIVE else 'ephemeral'} value in config)"
        )
    if not config.is_wholly_known or (connection and not connection.is_wholly_known):
        raise error(
            "Invalid provisioner configuration",
            "It depends on values that are not known. Apply without -target.",
        )
    plain = connection.deeply_unmarked() if connection else None
    reach = Reach.SHORT if traced(config).deep_marks else Reach.WORDS
    shown = (lambda line: None) if marks else lambda line: output(secrets.hide(line, reach))
    await call.provisioner.run(
        Invocation(config.deeply_unmarked(), plain, walk.run.workdir, shown, walk.run.stop)
    )
