"""Plays the cloud's part in one command, with the failures and the interruption that the seed chooses."""

import signal
import time
from collections import Counter
from random import Random
from typing import NamedTuple

from tests.model.audit import Approval, Violation
from tests.model.cloud import FAILURES
from tests.state.servers.web import HANG_UP

EXCUSED_SECONDS = 2 + 4
"""How far the state may lag on a backend with no room for a journal: 2 seconds, plus room for load."""

DRAINING = ["INT", "TERM", "HUP", "INT to the group", "TERM to the group", "HUP to the group", "timeout"]
"""The command must wait for its calls after these. `timeout` signals the process and then its group."""

KILL_AT_WRITE = "kill at a write to the backend"

_OPERATIONS = {
    "replace": ["create", "delete"],
    "create": ["create"],
    "update": ["update"],
    "delete": ["delete"],
}


class Trouble(NamedTuple):
    seed: str = ""
    failure_rate: float = 0.0
    interruption: str = ""
    is_parallel: bool = False
    loses_backend_reply: bool = False


class Run:
    """`approval` is a saved plan's. Without it, the plan is what the command prints."""

    def __init__(self, process, history, trouble, is_peer, approval):
        self.process = process
        self.ids_read = set()
        self.ids_made = set()
        self.ids_given = set()
        """Those that an answer carried."""
        self.was_troubled = False
        self.interruption = ""
        """The one that happened, since a failure can keep the chosen call from being made."""
        self._history = history
        self._cloud = history.cloud
        self._trouble = trouble
        self._is_peer = is_peer
        self._approval = approval
        self._tries = Counter()
        self._random = Random(trouble.seed)
        self._interrupts_a_read = self._random.random() < 0.05
        self._chosen_call = None
        self._writes_before_trouble = self._random.randrange(history.backend.usual_writes or 1)

    def serve(self):
        self._history.backend.after = self._after_request
        while call := self.process.next_call():
            if self._is_chosen(call):
                self._interrupt(call)
            else:
                call.send(self._answer(call))
        if not self._is_peer:
            self._note_held_ids()

    def _after_request(self, request):
        """Runs in the backend's thread, once a request has taken effect. Its result replaces the reply."""
        if request.method in ("GET", "HEAD") or self.process.code is not None:
            return None
        self._writes_before_trouble -= 1
        if self._writes_before_trouble != -1:
            return None
        where = f"{request.method} {request.path.rpartition('/')[2]}"
        if self._trouble.interruption == KILL_AT_WRITE:
            self.was_troubled, self.interruption = True, KILL_AT_WRITE
            self._history.note(f"kill after {where}", f"interruption: {KILL_AT_WRITE}")
            self.process.signal(signal.SIGKILL)
        elif self._trouble.loses_backend_reply:
            self._history.note(f"the reply to {where} is lost", "failure: backend reply lost")
            return (HANG_UP,)
        return None

    def _note_held_ids(self):
        complete = {message["hook"].get("id_value") for message in self.process.messages("apply_complete")}
        ended_in_order = self.process.code >= 0 and self.interruption in ("", *DRAINING)
        for id in self.ids_read | complete | (self.ids_given if ended_in_order else set()):
            if id in self._cloud.vms:
                self._cloud.vms[id].held = True

    def _key(self, call):
        return call["operation"], call.get("label") or self._cloud.labels[call["id"]]

    def _plan(self):
        self._approval = self._approval or Approval(self.process, self.ids_read)
        return self._approval

    def _is_chosen(self, call):
        if self.interruption or self._trouble.interruption in ("", KILL_AT_WRITE):
            return False
        if call["operation"] == "read":
            return self._interrupts_a_read
        if not self._chosen_call:
            planned = sorted(
                (operation, label)
                for action, label in self._plan().actions
                for operation in _OPERATIONS.get(action, [])
            )
            weights = [3 if operation == "create" else 1 for operation, _ in planned]
            self._chosen_call = self._random.choices(planned, weights)[0] if planned else None
        return self._key(call) == self._chosen_call

    def _answer(self, call):
        operation, label = key = self._key(call)
        self._tries[key] += 1
        random = Random(f"{self._trouble.seed} {key}")
        rate = self._trouble.failure_rate / (10 if operation == "read" else 1)
        failure = random.choice(FAILURES[operation]) if random.random() < rate else None
        if failure and self._tries[key] <= failure.times:
            self.was_troubled = True
            self._history.note(f"{operation} {label}: {failure.name}", f"failure: {operation} {failure.name}")
            result = self._carry_out(call, failure.lands)
            answer = {"error": random.choice(failure.errors)} | (result if failure.gives_id else {})
        else:
            answer = self._carry_out(call)
        if "id" in answer:
            self.ids_given.add(answer["id"])
        return answer

    def _carry_out(self, call, lands=True):
        operation, label = self._key(call)
        if operation == "read":
            self.ids_read.add(call["id"])
        elif operation == "create" and not self._is_peer:
            self._plan().check_create(label, self._cloud, self.ids_given)
        elif operation == "delete" and not self._is_peer and call["id"] in self._cloud.vms:
            self._plan().check_delete(self._cloud.vms[call["id"]], self._cloud)
        answer = self._cloud.carry_out(call) if lands else {}
        if "id" in answer:
            self.ids_made.add(answer["id"])
        if lands and operation != "read":
            self._history.note(f"{operation}d {answer.get('id') or call['id']}", f"object: {operation}d")
        return answer

    def _interrupt(self, call):
        self.was_troubled, self.interruption = True, self._trouble.interruption
        in_flight = []
        for held in [call, *self._calls_beside(call)]:
            lands = self._random.random() < 0.8
            in_flight.append((held, lands, self._carry_out(held, lands)))
        during = ", ".join(" ".join(self._key(held)) for held, *_ in in_flight)
        self._history.note(f"{self.interruption} during {during}", f"interruption: {self.interruption}")
        match self.interruption.split():
            case ["kill"] | ["disk", "lost"]:
                self.process.kill()
            case ["disk", "lost", "later"]:
                # The calls stay in flight until nothing is recent enough to be excused.
                time.sleep(0 if self._history.backend.has_room_for_journal else EXCUSED_SECONDS)
                self.process.kill()
            case ["plugin", "crash"]:
                self.process.kill_plugin()
            case [name, "twice"]:
                # Signals that are close together count as one, so this goes on as an impatient user would.
                while not self.process.has_ended(within=0.2):
                    self.process.signal(signal.Signals[f"SIG{name}"])
            case ["timeout"]:
                self.process.signal(signal.SIGTERM)
                self.process.signal(signal.SIGTERM, to_group=True)
                self._drain(in_flight)
            case [name, *where]:
                self.process.signal(signal.Signals[f"SIG{name}"], to_group=bool(where))
                self._drain(in_flight)

    def _calls_beside(self, call):
        """Gathers the other calls that a parallel run has in flight."""
        while self._trouble.is_parallel and (other := self.process.next_call(seconds=0.1)):
            if other["operation"] == call["operation"]:
                yield other
            else:
                other.send(self._answer(other))

    def _drain(self, in_flight):
        """Once asked to stop, a provider either finishes a call, or drops it as the AWS plugin does."""
        if not self.process.wait_until_stopped(in_flight[0][0]):
            raise Violation("did not drain", f"{self.interruption} ended the run with a call in flight")
        for call, landed, answer in in_flight:
            if landed and self._random.random() < 0.5:
                call.send(answer)
                self.ids_given.update([answer["id"]] if "id" in answer else [])
            else:
                self._history.note(f"the provider drops {' '.join(self._key(call))}", "failure: cancelled")
                call.send({"error": "operation error: context canceled"})
