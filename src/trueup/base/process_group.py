"""Process groups for the programs that a run starts: plugins, and the commands of `local-exec`.

Such a program must miss the signals that go to trueup's own group, since a plugin that dies of SIGTERM takes
with it the only copy of a new ID. So it runs in another group, which would cost it two things:

- It would outlive trueup. A guard, a small shell in the group, waits on a pipe that only trueup holds open,
  so even `kill -9` wakes it, and it then kills the group.
- It could not ask for a password, since only the group in the foreground may read the terminal. The system
  stops a group that tries, and the guard reports that. trueup then lends the group the terminal, as a shell
  would. While the loan lasts, the keyboard's signals go to the group, so the guard reports those too, and
  trueup passes them on to its own.
"""

from __future__ import annotations

import os
import signal
import subprocess
import threading
from contextlib import suppress

_GUARD = """
for name in TTIN TTOU INT QUIT TSTP HUP; do trap "woken=1; echo SIG$name" $name; done
trap '' TERM PIPE
echo; woken=1
while [ "$woken" ]; do woken=; read -r line && program=$line woken=1; done
[ -z "$1" ] || rm -rf -- "$1"
kill -s KILL -- ${program:+"-$program"} 0
"""
_RETRY_SECONDS = 0.1

_lending = threading.Lock()
_borrowers: set[int] = set()


class ProcessGroup:
    """Start a program with `process_group=group.id`. `scratch` is a folder to remove should trueup die."""

    def __init__(self, scratch: str = "") -> None:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "trueup-guard", scratch],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            process_group=0,
        )
        self.id = self._guard.pid
        self._program: int | None = None
        self._released = threading.Event()
        self._terminal: int | None = None
        with suppress(OSError):
            self._terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
        if self.has_terminal:
            self._reports()  # The first says that the guard is listening.
            self._listener = threading.Thread(target=self._listen, daemon=True)
            self._listener.start()

    @property
    def has_terminal(self) -> bool:
        return self._terminal is not None

    def follow(self, program: int) -> None:
        """Note the program's process ID, since one such as `timeout` leaves for a group of its own."""
        assert self._guard.stdin
        self._program = program
        with suppress(BrokenPipeError):
            self._guard.stdin.write(b"%d\n" % program)

    def send(self, number: int) -> None:
        """Signal every member. The guard outlasts SIGTERM."""
        for group in filter(None, (self.id, self._program)):
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal zombies.
                os.killpg(group, number)

    def return_terminal(self) -> None:
        """End the loan, if there is one. A member that reads the terminal again gets another."""
        with _lending:
            if self.id in _borrowers:
                _borrowers.remove(self.id)
                with suppress(OSError):
                    self._pass_terminal({self.id}, os.getpgrp())

    def release(self) -> None:
        """End the guard, and leave alone whatever else is still running."""
        self._released.set()
        self._guard.kill()
        if self._terminal is not None:
            self._listener.join()
            self.return_terminal()
            os.close(self._terminal)
        self._guard.communicate()

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self.release()

    def _reports(self) -> bytes:
        assert self._guard.stdout
        return self._guard.stdout.read(4096)

    def _listen(self) -> None:
        while reports := self._reports():
            for name in dict.fromkeys(reports.decode().split()):
                if name in ("SIGTTIN", "SIGTTOU"):
                    self._borrow_terminal()
                elif self.id in _borrowers:
                    self.return_terminal()
                    os.killpg(0, signal.Signals[name])
                    # After Ctrl-Z, a reader that went on before it had stopped would take the shell's input.
                    self._released.wait(_RETRY_SECONDS)
                self.send(signal.SIGCONT)

    def _borrow_terminal(self) -> None:
        """Wait until the terminal is trueup's to lend, which it is not while trueup is a background job."""
        with suppress(OSError):
            while True:
                with _lending:
                    if self._pass_terminal({os.getpgrp(), *_borrowers}, self.id):
                        _borrowers.add(self.id)
                        return
                if self._released.wait(_RETRY_SECONDS):
                    return
                if self._program:  # A plugin has other calls to answer while its child waits.
                    os.kill(self._program, signal.SIGCONT)

    def _pass_terminal(self, holders: set[int], receiver: int) -> bool:
        """Put a group in the foreground, if one of `holders` is there now."""
        assert self._terminal is not None
        if os.tcgetpgrp(self._terminal) not in holders:
            return False
        # Otherwise the system would stop trueup for doing this from the background.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        try:
            os.tcsetpgrp(self._terminal, receiver)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return True
