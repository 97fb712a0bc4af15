"""Runs a tool on a pseudo-terminal."""

import os
import pty
import subprocess


def on_terminal(*command, **environment):
    """Its exit status, and all that it wrote to stdout and stderr."""
    master, slave = pty.openpty()
    process = subprocess.Popen([str(word) for word in command], stdout=slave, stderr=slave,
                               env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment})
    os.close(slave)
    output = b""
    try:
        while piece := os.read(master, 65536):
            output += piece
    except OSError:
        pass
    os.close(master)
    return process.wait(), output.decode(errors="surrogateescape")
