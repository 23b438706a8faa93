"""The program that Terragrunt runs in place of Terraform during a handover. See `handover.py`.

Its arguments are the folder of the pipes, the command to hand over, and then Terragrunt's own. It is run by
its path and imports nothing of trueup, so that it starts at once.
"""

import json
import os
import sys


def main(pipes: str, command: str, *words: str) -> int:
    if words[:1] != (command,) or "TG_CTX_HOOK_NAME" in os.environ:
        # Such as init, a dependency's output, and whatever a hook asks of the tool.
        if words[:1] == ("init",) and "TG_CTX_HOOK_NAME" not in os.environ:
            # A stack initializes its roots without a word, unless that fails.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        os.execv(sys.executable, [sys.executable, "-P", "-m", "trueup", *words])
    try:
        # Opened so, a pipe fails or ends if trueup has gone, and never leaves this process waiting.
        answer = os.open(os.path.join(pipes, "answer"), os.O_RDONLY | os.O_NONBLOCK)
        call = os.open(os.path.join(pipes, "call"), os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        sys.stderr.write("A stack command does not retry a unit. Run the command again.\n")
        return 1
    for pipe in (answer, call):
        os.set_blocking(pipe, True)
    with open(call, "w") as calling:
        print(json.dumps([os.getcwd(), dict(os.environ), words[1:]]), file=calling)
    with open(answer) as answering:
        failure = json.loads(answering.readline() or '"trueup has ended."')
    if failure is None:
        return 0
    sys.stderr.write(f"{failure}\n")
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
