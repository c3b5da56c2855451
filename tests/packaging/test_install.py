"""Each way to get the library, used from outside the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT

CONSUMER = Path(__file__).with_name("consumer")
CPP_CONSUMER = Path(__file__).with_name("cpp_consumer")
PLUGIN = Path(__file__).with_name("plugin")

pytestmark = [pytest.mark.xdist_group("packaging"), pytest.mark.timeout(900)]


def run(*command, status=0, **env):
    done = subprocess.run(command, env={**os.environ, **env}, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def cmake_build(source, build, *options):
    output = run("cmake", "-S", source, "-B", build, "-GNinja", *options)
    run("cmake", "--build", build)
    return output


def pkg_config(prefix):
    folder = prefix / "lib/pkgconfig"
    return shlex.split(run("pkg-config", "--cflags", "--libs", "holdfast", PKG_CONFIG_PATH=folder))


def install(folder, *options):
    """Installs, then deletes the build and moves the tree, so that no path can be baked in."""
    output = cmake_build(ROOT, folder / "build", "-DCMAKE_BUILD_TYPE=Debug", *options)
    run("cmake", "--install", folder / "build", "--prefix", folder / "first")
    shutil.rmtree(folder / "build")
    return (folder / "first").rename(folder / "prefix"), output


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """With a C++ compiler that fails, since none is needed."""
    return install(tmp_path_factory.mktemp("shared"), "-DCMAKE_CXX_COMPILER=false")[0]


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    return install(tmp_path_factory.mktemp("static"), "-DHOLDFAST_STATIC=ON")[0]


@pytest.fixture(params=["shared", "static"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def assert_locks(deployments):
    def check(program, **env):
        for name in "sqlite", "redis", "postgres":
            assert run(program, HOLDFAST_STORE=deployments(name).url(), **env).startswith("token ")

    return check


def test_the_command_runs_from_any_prefix(prefix):
    assert run(prefix / "bin/holdfast", "run", "job", "printenv", "HOLDFAST_NAME") == "job\n"
    for page in "man1/holdfast.1", "man3/holdfast.3", "man3/hf_lock.3":
        assert (prefix / "share/man" / page).exists()


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_pkg_config_is_enough_to_build_a_program(prefix, compiler, tmp_path, assert_locks):
    run(compiler, CONSUMER / "consumer.c", "-o", tmp_path / "consumer", *pkg_config(prefix))
    assert_locks(tmp_path / "consumer", LD_LIBRARY_PATH=prefix / "lib")


@pytest.mark.parametrize("thread", ["caller", "resolver"])
def test_threads_outlive_the_unloading_of_a_plugin(prefix, thread, tmp_path):
    plugin, host = tmp_path / "plugin.so", tmp_path / "host"
    run("cc", "-shared", "-fPIC", PLUGIN / "plugin.c", "-o", plugin, *pkg_config(prefix))
    run("cc", "-rdynamic", "-pthread", PLUGIN / "host.c", "-o", host, "-ldl")
    url, result = {
        "caller": (f"sqlite://{tmp_path}/locks.db", "locked"),
        "resolver": ("redis://silent.invalid?timeout=100ms", "cannot look up silent.invalid"),
    }[thread]
    assert result in run(host, plugin, url, LD_LIBRARY_PATH=prefix / "lib")


def test_find_package_is_enough_to_build_a_program(prefix, tmp_path, assert_locks):
    cmake_build(CONSUMER, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_locks(tmp_path / "consumer")


def test_find_package_is_enough_to_build_a_cpp_program(shared, tmp_path, assert_locks):
    """Optimized, since only then does g++ give some of its warnings."""
    flags = "-DCMAKE_CXX_FLAGS=-O2 -Wall -Wextra -Wshadow -Wconversion -pedantic -Werror"
    not_system = "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON"  # or the header's warnings would be hidden
    cmake_build(CPP_CONSUMER, tmp_path, f"-DCMAKE_PREFIX_PATH={shared}", flags, not_system)
    assert_locks(tmp_path / "consumer")


def test_the_cpp_header_says_which_standard_it_needs(shared):
    command = ["c++", "-std=c++14", "-fsyntax-only", shared / "include/holdfast.hpp"]
    assert "needs C++17" in run(*command, status=1)


@pytest.fixture
def git_url(tmp_path):
    """Of a repository that has the working tree."""
    repository = tmp_path / "repository"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns("build", ".git"))
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "-b", "main")
    run(*git, "add", ".")
    run(*git, "commit", "-m", "Copy")
    return f"file://{repository}"


def test_fetch_content_is_enough_to_build_a_program(git_url, tmp_path, assert_locks):
    cmake_build(CONSUMER, tmp_path / "build", f"-DGIT_URL={git_url}")
    assert_locks(tmp_path / "build/consumer")


def test_pip_installs_the_package_with_its_stores_types_and_command(
    git_url, tmp_path, assert_locks, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    programs = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(programs / "pip", "install", "--no-cache-dir", f"git+{git_url}")
    shutil.rmtree(tmp_path / "repository")

    consumer = Path(shutil.copy(Path(__file__).with_name("consumer.py"), tmp_path))
    consumer.chmod(0o755)
    assert_locks(consumer, PATH=f"{programs}:{os.environ['PATH']}")
    mypy = sys.executable, "-m", "mypy", "--strict", "--python-executable", programs / "python"
    run(*mypy, consumer)

    # Python ignores SIGPIPE, and in the C locale sets LC_CTYPE. The job must see neither.
    probe = "sh", "-c", "grep SigIgn /proc/self/status; echo ${LC_CTYPE-unset}"
    bare = "env", "-i", f"HOLDFAST_STORE=sqlite://{tmp_path}/locks.db", f"PATH={os.defpath}"
    assert run(*bare, programs / "holdfast", "run", "job", *probe) == run(*bare, *probe)
    run(programs / "holdfast", "run", "job", "sh", "-c", "exit 3", status=3)


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
def test_each_header_stands_alone(shared, compiler):
    strict = ["-fsyntax-only", "-pedantic", "-Wall", "-Wextra", "-Werror", "-I", shared / "include"]
    for header in shared.glob("include/**/*.h"):
        run(*compiler.split(), *strict, header)


def test_a_store_without_its_driver_is_left_out_and_says_what_to_install(tmp_path):
    without = ["-DHOLDFAST_STORES=sqlite;zookeeper", "-DHOLDFAST_ZOOKEEPER_LIBRARY="]
    prefix, output = install(tmp_path, *without)
    assert "leaving out the ZooKeeper store" in output
    refusal = run(prefix / "bin/holdfast", "run", "--store=zk://localhost", "n", "true", status=64)
    assert "libzookeeper-mt-dev" in refusal


def test_the_exported_symbols_are_the_recorded_ones(shared):
    """A line may be added to symbols.txt, but never changed or removed."""
    lines = run("nm", "-D", "--defined-only", shared / "lib/libholdfast.so.0").splitlines()
    symbols = {line.split()[-1] for line in lines if "HOLDFAST_PRIVATE" not in line}
    recorded = set(Path(__file__).with_name("symbols.txt").read_text().split())
    assert recorded - symbols == set(), "released programs need these"
    assert symbols - recorded == set(), "record these in symbols.txt"
