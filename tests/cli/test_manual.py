"""The help, the man pages and the completions say what the command's tables say."""

import fnmatch
import functools
import re
import socket
import subprocess

import pytest

from cli.shell import finish
from cli.terminal import Terminal
from harness import BUILD, HOLDFAST, ROOT
from harness.process import program


@functools.cache
def help_of(*path):
    return subprocess.check_output([HOLDFAST, *path, "--help"], text=True)


def subcommands(*path):
    section = help_of(*path).partition("Subcommands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in section.splitlines()]


def options(*path):
    """Such as "-w, --wait DURATION"."""
    return re.findall(r"^ +((?:-\w, )?--[a-z-]+(?: [A-Z]+)?) ", help_of(*path), re.M)


def long_options(*path):
    return sorted(re.search(r"--\S+", option)[0] for option in options(*path))


def paths(*path):
    yield path
    for name in subcommands(*path):
        yield from paths(*path, name)


def man_tags(page):
    tags = re.findall(r"^\.T[PQ]\n(\\fB.*)", (ROOT / "man" / page).read_text(), re.M)
    return {re.sub(r"\\f.|\\", "", tag) for tag in tags}


def test_the_man_page_has_exactly_the_subcommands_and_options_of_the_help():
    expected = {option for path in paths() for option in options(*path)}
    for path in paths():
        if not subcommands(*path):
            usage = help_of(*path).splitlines()[0].removeprefix("Usage: holdfast ")
            expected.add(usage.replace(" [OPTIONS]", "").partition(" [--]")[0])
    assert {"run NAME", "record put KEY VALUE", "-w, --wait DURATION"} <= expected
    assert man_tags("holdfast.1") == expected


def test_the_manual_has_every_subcommand_and_every_option_of_run():
    page = (ROOT / "docs" / "command.md").read_text()
    assert [name for name in subcommands() if f"`{name}" not in page] == []
    assert [name for name in long_options("run") if name not in page] == ["--quiet", "--verbose"]


def test_the_page_on_tasks_has_their_subcommands_and_options():
    page = (ROOT / "docs" / "tasks.md").read_text()
    for name in subcommands("task"):
        assert f"`task {name}" in page
        own = set(long_options("task", name)) - set(long_options())
        assert [option for option in own if option not in page] == []


def test_the_overview_of_the_c_api_covers_every_header_function_and_status():
    page = (ROOT / "man" / "holdfast.3").read_text()
    patterns = re.findall(r"\b(?:hf|HF)_[\w*]+", page)
    for header in (ROOT / "include").rglob("*.h"):
        assert f"<{header.relative_to(ROOT / 'include')}>" in page
        text = header.read_text()
        for name in re.findall(r"^HF_API .*?(\w+)\(", text, re.M) + re.findall(
            r" X\((HF_\w+)", text
        ):
            assert any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns), name


def test_the_man_page_explains_each_layout_of_compat(shell):
    def offered(scheme):
        """The layouts that a store lists when it refuses one, before it would connect."""
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            url = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}?compat=nonsense"
            refusal = finish(shell.spawn(HOLDFAST, "ls", "--store", url)).stderr
        listed = re.search(r"compat=nonsense; (?:it has|use) (.*)", refusal)[1]
        return set(re.split(", | and | or ", listed))

    page = (ROOT / "man/holdfast.1").read_text().replace("\\-", "-")
    explained = set(re.findall(r"^\.TP\n\.B compat=(\S+)\n\w", page, re.M))
    assert explained == offered("redis") | offered("zk") | offered("etcd")
    assert explained == set(re.findall(r"\?compat=([\w-]+)", (ROOT / "docs/peers.md").read_text()))


def test_the_page_and_completions_are_installed(tmp_path):
    install = ["cmake", "--install", BUILD / "cli", "--component", "cli", "--prefix", tmp_path]
    subprocess.run(install, check=True, capture_output=True)
    groff = [program("groff"), "-man", "-ww", "-Tascii", tmp_path / "share/man/man1/holdfast.1"]
    done = subprocess.run(groff, capture_output=True, text=True, check=True)
    assert done.stderr == "" and re.search(r"holdfast \d+\.\d+", done.stdout)
    assert (tmp_path / "share/bash-completion/completions/holdfast").exists()
    assert list(tmp_path.glob("share/zsh/*/_holdfast"))


def bash_offers(shell, line):
    script = '. "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _holdfast holdfast; echo "${COMPREPLY[*]}"'
    done = finish(shell.spawn("bash", "-c", script, ROOT / "completions/holdfast.bash", line))
    assert done.stderr == ""
    return sorted(set(done.stdout.split()))


def test_bash_offers_every_subcommand_and_option(shell):
    for path in paths():
        line = " ".join(["holdfast", *path, ""])
        assert bash_offers(shell, f"{line}--") == long_options(*path)
        if subcommands(*path):
            assert bash_offers(shell, line) == sorted(subcommands(*path))


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("holdfast --store sqlite:own.db?lease=1m sta", ["status"]),
        ("holdfast run -w 5 --lease 1m n --max", ["--max-hold"]),
        ("holdfast run -n n -- holdfas", ["holdfast"]),
        ("holdfast task work -j 4 q -- holdfas", ["holdfast"]),
        ("holdfast task work q ls --l", []),
        ("holdfast run -w ", []),
        ("holdfast run n ls --l", []),
        ("holdfast nonsense -", []),
    ],
)
def test_bash_knows_where_on_the_line_it_is(shell, line, offers):
    assert bash_offers(shell, line) == offers


def test_zsh_completes_subcommands_options_and_the_job(shell):
    (shell.folder / ".zshrc").write_text(
        f"fpath+=({ROOT}/completions); autoload compinit; compinit -u -D; PS1='prompt> '\n"
        'show() { print -r -- "<$BUFFER>"; BUFFER= }; zle -N show\n'
        "bindkey -e; bindkey '^T' show\n"
    )
    terminal = Terminal(shell, program("zsh"), "-d", "-i", env={"ZDOTDIR": str(shell.folder)})
    terminal.expect("prompt> ")
    completed = {
        "--store sqlite:own.db sta": "--store sqlite:own.db status ",
        "record del": "record delete ",
        "status n --js": "status n --json ",
        "record put k v --if": "record put k v --if-version=",
        "run -w 5 n --retry": "run -w 5 n --retry-failed ",
        "run -n n -- holdfas": "run -n n -- holdfast ",
        "task work -j 4 q -- holdfas": "task work -j 4 q -- holdfast ",
    }
    for typed, result in completed.items():
        terminal.type(f"holdfast {typed}\t\x14")
        terminal.expect("<holdfast ")
        assert terminal.expect(">").strip() == result.strip()
