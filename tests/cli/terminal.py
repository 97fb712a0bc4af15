"""Runs a tool on a pseudo-terminal."""

import fcntl
import os
import pty
import struct
import subprocess
import termios


def on_terminal(*command, columns=80, **environment):
    """Its exit status, and all that it wrote to stdout and stderr."""
    master, slave = pty.openpty()
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen([str(word) for word in command], stdin=slave, stdout=slave,
                               stderr=slave, start_new_session=True,
                               env={**os.environ, "TERM": "xterm", "NO_COLOR": "",
                                    "OPSCOPE_PAGER": "cat", **environment},
                               preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.close(slave)
    output = b""
    try:
        while piece := os.read(master, 65536):
            output += piece
    except OSError:
        pass
    os.close(master)
    return process.wait(), output.decode(errors="surrogateescape")
