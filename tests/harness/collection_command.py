"""The command's subcommands for collections, with bytes in and out."""

import base64
import json
import subprocess

from harness import HOLDFAST
from harness.process import PATIENCE


class Collections:
    def __init__(self, url):
        self.url = url

    def start(self, *words, **popen):
        words = [word if isinstance(word, bytes) else str(word) for word in words]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([HOLDFAST, "--store", self.url, *words], **{**pipes, **popen})

    def run(self, *words, stdin=b""):
        return finish(self.start(*words), stdin)

    def __call__(self, *words, stdin=b""):
        """The output of a subcommand that must succeed."""
        done = self.run(*words, stdin=stdin)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def json(self, *words):
        return json.loads(self(*words, "--json"))


def finish(process, stdin=b""):
    try:
        stdout, stderr = process.communicate(stdin, timeout=PATIENCE)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr.decode())


def bytes_of(entry, key="value"):
    """What --json printed under `key`."""
    return entry[key].encode() if key in entry else base64.b64decode(entry[f"{key}_base64"])
