"""The examples and the manual, used as a reader would."""

import contextlib
import os
import re
import signal
import subprocess

import pytest

from harness import BIN, BUILD, ROOT
from harness.manual import blocks
from harness.process import PATIENCE

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "tests/README.md"]
TRIED = [
    "README.md",
    "docs/c-api.md",
    "docs/collections.md",
    "docs/cpp.md",
    "docs/deploys.md",
    "docs/recipes.md",
    "docs/scheduling.md",
    "docs/tasks.md",
    "docs/watch.md",
]


def cached(variable):
    return re.search(rf"^{variable}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


@pytest.fixture
def configured(deployments, monkeypatch):
    store = deployments("redis")
    monkeypatch.setenv("HOLDFAST_STORE", store.url())
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    return store


def compile_and_run(source, language, *options):
    compiler = [cached(f"CMAKE_{language}_COMPILER"), *cached(f"CMAKE_{language}_FLAGS").split()]
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-L{BUILD}/lib", "-lholdfast"]
    command = [*compiler, source, *options, *flags, f"-Wl,-rpath,{BUILD}/lib"]
    subprocess.run(command, cwd=source.parent, check=True)
    return subprocess.check_output(source.with_name("a.out"))


@pytest.mark.parametrize("source", blocks("c", TRIED))
def test_a_program_in_the_manual_compiles_and_runs(source, configured, tmp_path):
    (tmp_path / "main.c").write_text(source)
    assert compile_and_run(tmp_path / "main.c", "C")


@pytest.mark.parametrize("source", blocks("cpp", TRIED))
def test_a_cpp_program_in_the_manual_compiles_and_runs(source, configured, tmp_path):
    (tmp_path / "main.cpp").write_text(source)
    standard = "-std=c++20" if "// C++20" in source else "-std=c++17"
    assert compile_and_run(tmp_path / "main.cpp", "CXX", standard, "-O0")


@pytest.mark.parametrize("session", blocks("console", TRIED))
def test_a_shell_session_in_the_manual_runs(session, configured, tmp_path):
    script = "\n".join(line[2:] for line in session.splitlines() if line.startswith("$ "))
    shell = subprocess.Popen(["bash", "-exc", script], cwd=tmp_path, start_new_session=True)
    try:
        assert shell.wait(PATIENCE) == 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


def test_every_link_in_the_manual_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page} links to {target}"
            assert not anchor or anchor in anchors(linked), f"{page} links to {target}#{anchor}"


def test_the_demo_loses_no_deposit_under_the_lock(store):
    output = subprocess.check_output([BIN / "balance", store.url()], text=True)
    assert re.search(r"With the lock: +balance 200, +0 deposits lost", output)
