"""Every command's name and summary. Dispatch, help and shell completion all read this table."""

from importlib import import_module
from typing import NamedTuple

from trueup.cli.command import Command


class Entry(NamedTuple):
    place: str | None
    """`module:NAME` of a `Command` under `trueup.cli.commands`. None if it only groups other commands."""
    summary: str
    main: bool = False
    """Listed first in the overview."""

    def load(self) -> Command | None:
        if self.place is None:
            return None
        module, name = self.place.split(":")
        command: Command = getattr(import_module(f"trueup.cli.commands.{module}"), name)
        return command


COMMANDS = {
    "init": Entry("init:INIT", "Prepare a folder: its backend, modules and providers", main=True),
    "validate": Entry("validate:VALIDATE", "Check that the configuration is valid", main=True),
    "plan": Entry("plan:PLAN", "Show what an apply would change", main=True),
    "apply": Entry("apply:APPLY", "Create, update and delete objects to match the code", main=True),
    "destroy": Entry("apply:DESTROY", "Delete every object that the configuration manages", main=True),
    "drift": Entry("drift:DRIFT", "Find what was changed by hand", main=True),
    "drift adopt": Entry("drift_adopt:ADOPT", "Edit the code to match changes that were made by hand"),
    "drift ignore": Entry("drift_adopt:IGNORE", "Leave attributes to whoever changes them by hand"),
    "drift revert": Entry("drift_revert:REVERT", "Undo changes that were made by hand"),
    "drift review": Entry("drift_review:REVIEW", "Choose an answer to each change made by hand, in turn"),
    "drift watch": Entry("drift_watch:WATCH", "Check for drift on a schedule, and answer it by rule"),
    "compare": Entry("compare:COMPARE", "Plan with trueup and with Terraform or OpenTofu, and compare"),
    "completion": Entry("completion:COMPLETION", "Print the line that turns on shell completion"),
    "console": Entry("console:CONSOLE", "Try expressions against the configuration and state"),
    "fmt": Entry("fmt:FMT", "Rewrite files in the standard style"),
    "force-unlock": Entry("lock:FORCE_UNLOCK", "Release a lock that another tool left behind"),
    "get": Entry("init:GET", "Install or update modules"),
    "graph": Entry("graph:GRAPH", "Draw the graph of dependencies, as DOT or as a page"),
    "impact": Entry("graph:IMPACT", "List all that depends on a resource, module or variable"),
    "import": Entry("importing:IMPORT", "Bring an existing object under a resource block"),
    "lint": Entry("lint:LINT", "Find code that plans cleanly and goes wrong later"),
    "lock": Entry(None, "Look at the state's lock"),
    "lock status": Entry("lock:STATUS", "Show who holds the state's lock"),
    "login": Entry("login:LOGIN", "Get and save an API token for a host"),
    "logout": Entry("login:LOGOUT", "Forget a host's API token"),
    "metadata": Entry(None, "Describe the language to editors and other tools"),
    "metadata functions": Entry("metadata:FUNCTIONS", "Print the signatures of the built-in functions"),
    "modules": Entry("modules:MODULES", "List the modules that the configuration calls"),
    "output": Entry("output:OUTPUT", "Show the root module's outputs"),
    "providers": Entry("providers:PROVIDERS", "Show the providers that the configuration and state need"),
    "providers lock": Entry("provider_packages:LOCK", "Add other platforms' checksums to the lock file"),
    "providers mirror": Entry("provider_packages:MIRROR", "Copy the providers' packages into a folder"),
    "providers schema": Entry("providers:SCHEMA", "Print the providers' schemas"),
    "query": Entry("query:QUERY", "List the real objects that .tfquery.hcl files ask for"),
    "refactor": Entry("refactor:REFACTOR", "Find renamed objects, and write the moved blocks that keep them"),
    "refresh": Entry("apply:REFRESH", "Update the state to match the real objects"),
    "show": Entry("show:SHOW", "Show the state or a saved plan"),
    "stack": Entry(None, "Work on every root under this folder, in order"),
    "stack apply": Entry("stack:APPLY", "Apply every root, each after those that it depends on"),
    "stack compare": Entry(
        "stack_compare:COMPARE", "Compare every root's plan with Terraform's or OpenTofu's"
    ),
    "stack destroy": Entry("stack:DESTROY", "Destroy every root, each after those that depend on it"),
    "stack drift": Entry("stack:DRIFT", "Find what was changed by hand in any root"),
    "stack drift adopt": Entry("stack_answers:ADOPT", "Edit the code of every root to match its drift"),
    "stack drift ignore": Entry("stack_answers:IGNORE", "Have the code of every root ignore its drift"),
    "stack drift revert": Entry("stack_answers:REVERT", "Undo the drift of every root"),
    "stack drift watch": Entry("stack_watch:WATCH", "Keep checking every root for drift, and send alerts"),
    "stack list": Entry("stack:LIST", "List the roots, in the order in which they are applied"),
    "stack plan": Entry("stack:PLAN", "Show what an apply of every root would change"),
    "stack refactor": Entry("stack_answers:REFACTOR", "Write the moved blocks that any root needs"),
    "state": Entry(None, "Read and edit the state"),
    "state diff": Entry("state_history:DIFF", "Show what changed between two versions of the state"),
    "state history": Entry("state_history:HISTORY", "List the stored versions of the state"),
    "state identities": Entry("state:IDENTITIES", "Print the identities of the objects in the state"),
    "state list": Entry("state:LIST", "List the instances in the state"),
    "state mv": Entry("state_edit:MOVE", "Give a resource or module another address"),
    "state pull": Entry("state:PULL", "Print the state file"),
    "state push": Entry("state_edit:PUSH", "Replace the state with a file"),
    "state recover": Entry("state_recover:RECOVER", "Rebuild a missing, empty or damaged state"),
    "state replace-provider": Entry("state_edit:REPLACE_PROVIDER", "Hand resources to another provider"),
    "state rm": Entry("state_edit:REMOVE", "Forget instances without deleting their objects"),
    "state rollback": Entry("state_recover:ROLLBACK", "Store an earlier version of the state again"),
    "state secrets": Entry("state_history:SECRETS", "List the secrets that the state holds in clear"),
    "state show": Entry("state:SHOW", "Show one instance's attributes"),
    "state split": Entry("state_split:SPLIT", "Move resources or modules into a root of their own"),
    "taint": Entry("state_edit:TAINT", "Mark an instance to be replaced"),
    "test": Entry("test:TEST", "Run the configuration's tests"),
    "untaint": Entry("state_edit:UNTAINT", "Clear an instance's mark for replacement"),
    "version": Entry("version:VERSION", "Show trueup's version"),
    "workspace": Entry(None, "Keep several states for one configuration"),
    "workspace delete": Entry("workspace:DELETE", "Delete a workspace"),
    "workspace list": Entry("workspace:LIST", "List the workspaces"),
    "workspace new": Entry("workspace:NEW", "Create a workspace and select it"),
    "workspace select": Entry("workspace:SELECT", "Select a workspace"),
    "workspace show": Entry("workspace:SHOW", "Print the selected workspace's name"),
}


def subcommands(name: str) -> dict[str, Entry]:
    """The commands one word below this one, by that word. The empty name is the top."""
    split = ((*full.rpartition(" "), entry) for full, entry in sorted(COMMANDS.items()))
    return {word: entry for parent, _, word, entry in split if parent == name}


def split_command(words: list[str]) -> tuple[str, list[str]]:
    """The longest command name that the words begin with, or an empty one, and the words after it."""
    depth = 0
    while depth < len(words) and " ".join(words[: depth + 1]) in COMMANDS:
        depth += 1
    return " ".join(words[:depth]), words[depth:]
