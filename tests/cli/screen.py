"""Drives a full-screen program on a pseudo-terminal, and reads its screen as a user would."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

import pyte

KEYS = {"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "enter": "\r",
        "backspace": "\x7f", "escape": "\x1b"}


class Screen:
    """The terminal is the Linux console, which is the one that pyte emulates."""

    def __init__(self, *command, rows=24, columns=100):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.resize(rows, columns)
        self.first_modes = self.modes()
        environment = {**os.environ, "TERM": "linux", "LC_ALL": "C.UTF-8", "NO_COLOR": ""}
        for name in ("LINES", "COLUMNS"):
            environment.pop(name, None)
        self.process = subprocess.Popen(
            [str(word) for word in command], stdin=self.slave, stdout=self.slave, stderr=self.slave,
            env=environment, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.finish()
        os.close(self.master)
        os.close(self.slave)

    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self, seconds=0.05):
        while select.select([self.master], [], [], seconds)[0]:
            piece = os.read(self.master, 65536)
            self.output += piece
            self.stream.feed(piece)
            seconds = 0.01

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
    def selected(self):
        """The row in reverse video below the headings."""
        rows = [row for row in range(3, self.screen.lines) if self.screen.buffer[row][0].reverse]
        return self.screen.display[rows[0]] if rows else ""

    def wait_until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline and self.process.poll() is None, self.text
            self.read()
        return result

    def shows(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.text, re.MULTILINE))

    def press(self, *keys):
        os.write(self.master, "".join(KEYS.get(key, key) for key in keys).encode())

    def finish(self):
        """Its exit status."""
        while self.process.poll() is None:
            self.read()
        self.read(0)
        return self.process.returncode
