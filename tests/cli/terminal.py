"""A pseudo-terminal, and what a person would see on it."""

import contextlib
import os
import select
import termios

from harness.process import PATIENCE, now


class Terminal:
    """Runs a program with this as its controlling terminal."""

    def __init__(self, shell, *words, columns=200, env=None):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (24, columns))
        self.process = shell.spawn(
            "setsid",
            "--ctty",
            *words,
            env={"TERM": "xterm", **(env or {})},
            start_new_session=False,
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)
        shell.cleanup.callback(self.hang_up)
        self._unread = b""

    def type(self, keys):
        os.write(self._master, keys.encode())

    def _read(self, deadline):
        ready = select.select([self._master], [], [], max(deadline - now(), 0))[0]
        assert ready, f"the terminal shows only {self._unread!r}"
        with contextlib.suppress(OSError):  # EIO: nothing has it open any more
            self._unread += os.read(self._master, 4096)
            return True
        return False

    def expect(self, text):
        """Waits for the text, and gives what came before it."""
        deadline = now() + PATIENCE
        while text.encode() not in self._unread:
            assert self._read(deadline), f"the terminal closed after {self._unread!r}"
        before, _, self._unread = self._unread.partition(text.encode())
        return before.decode()

    def rest(self):
        deadline = now() + PATIENCE
        while self._read(deadline):
            pass
        return self._unread.decode()

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None


def interactive_bash(shell):
    env = {"PS1": "prompt> ", "HISTFILE": ""}
    terminal = Terminal(shell, "bash", "--norc", "--noediting", "-i", env=env)
    terminal.expect("prompt> ")
    return terminal
