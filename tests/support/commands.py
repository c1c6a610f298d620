"""The command line in this process, which saves loading the kernels again; and a process's peak memory."""

import contextlib
import io
import subprocess
import sys
from typing import NamedTuple

from streamarm.cli import main

# A child's peak starts at its parent's size, so a small parent stands between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << (0 if sys.platform == "darwin" else 10))
"""


class Ran(NamedTuple):
    status: object
    output: bytes
    messages: str

    @property
    def out(self):
        assert not self.status, (self.status, self.messages)
        return self.output.decode()

    @property
    def err(self):
        assert not self.status, (self.status, self.messages)
        return self.messages

    @property
    def error(self):
        assert self.status
        message = self.status if isinstance(self.status, str) else self.messages.strip()
        assert "\n" not in message
        return message


def run(*arguments):
    out, err, status = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO(), None
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(list(map(str, arguments)))
        except SystemExit as end:
            status = end.code
    return Ran(status, out.buffer.getvalue(), err.getvalue())


def peak_memory(*command):
    """Bytes, and the output."""
    done = subprocess.run([sys.executable, "-c", _MEASURE, *map(str, command)], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    out, _, peak = done.stdout.rstrip().rpartition("\n")
    return int(peak), out
