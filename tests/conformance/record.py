"""Records what Terraform and OpenTofu do in a scenario: `make record NAME=life-new-case`."""

import argparse
import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.conformance.facts import ANY
from tests.conformance.scenario import CASES, Scenario, departures, program
from tests.differential.provider import scripted_provider
from tests.support.kubernetes import kubernetes_server
from tests.support.postgres import postgres_variables
from tests.support.servers import moto_server
from tests.support.vault import vault_variables


def record(scenario):
    """The steps that each peer took, under the name `both` if they agree."""
    terraform, opentofu = _steady_steps(scenario, "terraform"), _steady_steps(scenario, "tofu")
    pairs = list(zip(terraform, opentofu, strict=True))
    if not any(departures(want, got, ignore=["text"]) for want, got in pairs):
        return {"both": terraform}
    # trueup must support what either of them does, so a refusal beside a success is not recorded.
    exits = [(first.get("exit"), second.get("exit")) for first, second in pairs]
    match next((pair for pair in exits if pair[0] != pair[1]), None):
        case (1, _):
            return {"opentofu": opentofu}
        case (_, 1):
            return {"terraform": terraform}
    return {"terraform": terraform, "opentofu": opentofu}


def as_text(recordings):
    """JSON with one step on each line, so that a change to a recording reads well as a diff."""
    parts = []
    for peer, steps in recordings.items():
        lines = ",\n".join(json.dumps(step, ensure_ascii=False) for step in steps)
        parts.append(f'"{peer}": [\n{lines}\n]')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _steady_steps(scenario, peer):
    """Play twice, a clock's second apart, and keep only what did not vary."""
    first = _play(scenario, peer)
    time.sleep(1.1)
    return _agreement(first, _play(scenario, peer))


def _play(scenario, peer):
    with ExitStack() as stack:

        def new_folder():
            return Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()

        env = {"TOOL": peer}
        if "moto" in scenario.servers:
            env |= stack.enter_context(moto_server())
        if "kubernetes" in scenario.servers:
            env |= stack.enter_context(kubernetes_server(new_folder()))
        if "postgres" in scenario.servers:
            env |= stack.enter_context(postgres_variables())
        if "sim" in scenario.servers:
            env |= stack.enter_context(scripted_provider())
        if "vault" in scenario.servers:
            env |= stack.enter_context(vault_variables(new_folder()))
        return [step for step, _ in scenario.play([program(peer)], new_folder(), env, observe=True)]


def _agreement(first, second):
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        return {key: _agreement(value, second[key]) for key, value in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return list(map(_agreement, first, second))
    return first if first == second else ANY


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="NAME", help="a script in scenarios/, without .txt")
    for name in parser.parse_args().names:
        script = CASES / "scenarios" / f"{name}.txt"
        if not script.exists():
            parser.error(f"Write the script {script} first.")
        recordings = record(Scenario(script))
        for peer, steps in recordings.items():
            if unmet := [step["step"] for step in steps if not step.get("printed", step.get("absent", True))]:
                parser.exit(1, f"{name}: these lines don't hold for {peer}: {unmet}\n")
            print(f"{name}: {peer} exited with", [step["exit"] for step in steps if "exit" in step])
        script.with_suffix(".json").write_text(as_text(recordings), encoding="utf-8")


if __name__ == "__main__":
    main()
