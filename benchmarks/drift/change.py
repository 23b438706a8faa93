"""What a hand change is: how it is made, how it is seen on the server, and what a finding must point at."""

import shlex
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

# A step takes the variables that point clients at the servers.
Step = Callable[[Mapping[str, str]], object]


class StepFailed(Exception):
    """The server refused a step. For a probe, this means that the object isn't there."""


@dataclass(frozen=True)
class Target:
    """What a finding must point at, to count for a change."""

    kind: Literal["edited", "deleted", "added", "created"]
    layer: str
    # The object's address. For what was added it is the parent's, and for what was created, the type.
    address: str
    # The finding must name one of these attributes, or for something new, hold one of these texts.
    words: tuple[str, ...] = ()
    # Other objects that the change alters too, so that a finding on one of them is no false alarm.
    also: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    """`probe` reads the server. The change is in place while it reads otherwise than before `make`."""

    name: str
    target: Target
    make: Step
    probe: Step
    # A blind spot names the change if it holds one of the target's words, or this text.
    blind_spot: str | None = None


def edited(address, *attributes, also=()):
    return Target("edited", _layer(address), address, attributes, tuple(also))


def deleted(address, also=()):
    return Target("deleted", _layer(address), address, (), tuple(also))


def added(parent, *texts, also=()):
    """Something new on or in a managed object, such as a rule in a group."""
    return Target("added", _layer(parent), parent, texts, tuple(also))


def created(resource_type, name):
    """A new object that belongs to nothing managed, so that only `-unmanaged` can find it."""
    return Target("created", "foundation", resource_type, (name,))


def command(line, *words, stdin=""):
    """A step that runs a program and gives its output. `line` is split as by a shell, and `words` are not."""

    def run(variables):
        arguments = [*shlex.split(line), *words]
        reply = subprocess.run(arguments, env=variables, input=stdin, capture_output=True, text=True)
        if reply.returncode:
            raise StepFailed(f"{shlex.join(arguments)}: {reply.stderr.strip()}")
        return reply.stdout

    return run


def in_turn(*steps):
    return lambda variables: [step(variables) for step in steps]


def _layer(address):
    return address.split(".")[1]
