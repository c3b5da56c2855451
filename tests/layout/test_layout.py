"""The shape of the source: who may use whom.

A unit is x.c with its x.h. One unit uses another if it includes its header, or if its object file
needs a symbol that the other's defines, so that a header which several share hides nothing.
"""

import graphlib
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from harness import BUILD, ROOT

pytestmark = pytest.mark.xdist_group("layout")

# From the bottom up. A folder may use only itself and those before it.
LAYERS = {
    "src": ["base", "net", "store", "lock", "data"],
    "src/store/redis": ["wire", "topology", "layouts"],
}

# What a port to another system must replace, and the files of base and net that may use it.
LINUX_ONLY = (
    r"\b(syscall|eventfd\w*|timerfd_\w+|epoll_\w+|ppoll|prctl|gettid|getrandom|dup3|dladdr1"
    r"|CLOCK_BOOTTIME|TCP_KEEPIDLE)\b"
)
LINUX_FILES = {"base/call.c", "base/clock.c", "base/fork.c", "base/process.c", "net/net.c"}

SOURCES = sorted(path for top in ("src", "cli") for path in (ROOT / top).rglob("*.[ch]"))


def unit(path):
    return str(path.relative_to(ROOT).with_suffix(""))


def included(source):
    """The project's private files that a source includes, wherever a compiler might find them."""
    top = ROOT / source.relative_to(ROOT).parts[0]
    pattern = r'^\s*#\s*include\s*(["<])(.+?)[">]'
    for quote, name in re.findall(pattern, source.read_text(), re.MULTILINE):
        folders = [*([source.parent] if quote == '"' else []), top, ROOT / "src"]
        found = [(folder / name).resolve() for folder in folders if (folder / name).is_file()]
        yield from found[:1]


def objects():
    """Each source's object file. The build's own list has none that is left from a deleted one."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if Path(entry["file"]).resolve() in SOURCES:
            output = re.search(r" -o (\S+)", entry["command"])[1]
            yield str(Path(entry["directory"], output)), Path(entry["file"]).resolve()


@pytest.fixture(scope="module")
def uses():
    """uses[a][b] is a header or a symbol through which the unit a uses the unit b."""
    graph = defaultdict(dict)
    for source in SOURCES:
        for header in included(source):
            graph[unit(source)][unit(header)] = f"#include {header.name}"

    built = dict(objects())
    assert set(built.values()) == {source for source in SOURCES if source.suffix == ".c"}
    definers, needs = {}, []
    for line in subprocess.check_output(["nm", "-APg", *built], text=True).splitlines():
        file, symbol, kind = re.match(r"(.+): (\S+) (\S)", line).groups()
        if kind in "Uwv":
            needs.append((unit(built[file]), symbol))
        else:
            definers[symbol] = unit(built[file])
    for user, symbol in needs:
        if symbol in definers:
            graph[user].setdefault(definers[symbol], symbol)

    for user, used in graph.items():
        used.pop(user, None)
    return dict(graph)


def each_use(uses):
    return [(user, other, how) for user, used in uses.items() for other, how in used.items()]


def test_no_files_depend_on_each_other_in_a_circle(uses):
    graph, circles = {user: set(used) for user, used in uses.items()}, []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            break
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
        steps = [f"{a} ({uses[a][b]})" for a, b in zip(circle, circle[1:], strict=False)]
        circles.append(" -> ".join([*steps, circle[0]]))
        graph[circle[0]].remove(circle[1])
    assert not circles, "\n".join(circles)


@pytest.mark.parametrize("top", LAYERS)
def test_a_folder_uses_only_those_below_it(uses, top):
    heights = {f"{top}/{folder}/": height for height, folder in enumerate(LAYERS[top])}
    assert all((ROOT / folder).is_dir() for folder in heights)

    def height(name):
        return next((high for folder, high in heights.items() if name.startswith(folder)), None)

    upward = [
        f"{user} uses {other} ({how})"
        for user, other, how in each_use(uses)
        if None not in (height(user), height(other)) and height(user) < height(other)
    ]
    assert not upward, "\n".join(upward)


def test_the_command_uses_only_the_public_headers(uses):
    public = " ".join(header.read_text() for header in (ROOT / "include").rglob("*.h"))
    declared = set(re.findall(r"\b(hf_\w+)\(", public))
    crossings = [
        f"{user} uses {other} ({how})"
        for user, other, how in each_use(uses)
        if user[:4] != other[:4] and not (user.startswith("cli/") and how in declared)
    ]
    assert not crossings, "\n".join(crossings)


def test_linux_only_calls_stay_in_their_files():
    found = {
        str(source.relative_to(ROOT / "src"))
        for source in SOURCES
        if source.parent.name in ("base", "net")
        and re.search(LINUX_ONLY, re.sub(r"/\*.*?\*/", "", source.read_text(), flags=re.DOTALL))
    }
    assert found <= LINUX_FILES
