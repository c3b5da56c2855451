"""Completing names from the store, at the prompt of a real shell."""

import shlex
import socket

import pytest

from cli.terminal import Terminal
from harness import ROOT
from harness.process import program

# Each starts with a character of its own.
NAMES = [
    "a $(touch ran) `touch ran`; *",
    "b:x=y@z",
    "c \"it's\" \\ !! {1,2} é'",
    "'d\"",
    "~e",
]
START_UP = {
    "bash": f". {ROOT}/completions/holdfast.bash; PS1='prompt> '",
    "zsh": f"fpath+=({ROOT}/completions); autoload compinit; compinit -u -D; PS1='prompt> '",
}
# Ctrl-O runs the line as arguments of `show`, which prints the last as the shell has read it.
SHOW = {
    "bash": """bind '"\\C-o": "\\C-ashow \\C-m"'""",
    "zsh": "bindkey -e; bindkey -s '^O' '^Ashow ^M'",
}


class Prompt:
    def __init__(self, shell, kind):
        show = """show() { printf '<<%s>>' "${@: -1}"; }"""
        (shell.folder / ".zshrc").write_text(f"{START_UP[kind]}\n{SHOW[kind]}\n{show}\n")
        words = ["-d"] if kind == "zsh" else ["--rcfile", ".zshrc"]
        env = {"ZDOTDIR": str(shell.folder), "HISTFILE": "", "LC_ALL": "C.UTF-8", "INPUTRC": ""}
        self.terminal = Terminal(shell, program(kind), *words, "-i", env=env)
        self.terminal.expect("prompt> ")

    def last_word(self, keys):
        self.terminal.type(f"holdfast {keys}\x0f")
        assert "holdfast:" not in self.terminal.expect("<<")
        word = self.terminal.expect(">>")
        self.terminal.expect("prompt> ")
        return word


@pytest.mark.parametrize("kind", ["bash", "zsh"])
def test_a_shell_offers_names_and_expands_none(shell, kind):
    shell.env["HOLDFAST_COMPLETION_TIMEOUT"] = "1m"
    other = f"sqlite://{shell.folder}/other.db?lease=1m"
    for name in *NAMES, "-cecho", "f 1", "f$2":
        shell.ok("acquire", "--lease", "1h", "--", name)
    for name in "alone", "-cecho":
        shell.ok("acquire", "--store", other, "--lease", "1h", "--", name)
    shell.ok("run", "--once-for", "1", "nightly", "true")
    prompt = Prompt(shell, kind)

    other = shlex.quote(other)
    completed = {
        "run -w 5 a\t": NAMES[0],
        "status a\\ \t": NAMES[0],
        'break "a\t': NAMES[0],
        "acquire b:x=\t": NAMES[1],
        "release c\t": NAMES[2],
        "status 'c \t": NAMES[2],
        'status "c\t': NAMES[2],
        "status \\'\t": NAMES[3],
        "watch \\~\t": NAMES[4],
        "status f\t$\t": "f$2",  # the two names share a backslash
        "status -- -\t": "-cecho",
        "run --handle h -- holdfas\t": "holdfast",
        "history n\t": "nightly",
        "status n\t": "n",
        "counter get b\t": "b",
        "status n b\t": "b",
        f"run --store {other} \t": "alone",
        f"--store={other} status a\t": "alone",
        # The cursor goes back to the name, and Ctrl-K then deletes the option.
        f"status a --store {other}" + "\x02" * len(f" --store {other}") + "\t\x0b": "alone",
        "status --store '$(touch ran)' a\t": "a",
        'status --store "$(touch ran)" a\t\x01\x0bn': "n",
    }
    for keys, word in completed.items():
        assert prompt.last_word(keys) == word, keys
    assert not shell.exists("ran")


def test_completion_gives_up_on_a_silent_store_and_says_nothing(shell):
    shell.ok("acquire", "--lease", "1h", "name")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        prompt = Prompt(shell, "bash")
        url = f"'redis://127.0.0.1:{silent.getsockname()[1]}?timeout=10m'"
        assert prompt.last_word(f"status --store {url} n\t") == "n"
