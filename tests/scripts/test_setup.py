"""What scripts/demo and scripts/test print on a machine that lacks everything.

They run in a copy, with a PATH that holds only harmless tools and mocks of those that install.
"""

import shutil
import subprocess

import pytest

from harness import ROOT

INSTALLING = "Installing the packages that are missing (details in build/install.log)"
PROMPT = "[sudo] password:"

TOOLS = "bash sh env dirname mkdir rm mv cp cmp grep paste touch ln"

# The start of a mock that is as talkative as the real tool, and fails if its words match $FAIL.
NOISY = """
words="${0##*/} $*"
echo "$words" >>"$CALLS"
echo "stdout of $words"
echo "stderr of $words" >&2
[[ ! $FAIL || ! $words =~ $FAIL ]] || exit 100
"""

MOCKS = {
    "apt-get": NOISY + "[[ $1 != download ]] || touch one.deb",
    "micromamba": NOISY,
    "pip": NOISY,
    "python3": NOISY + 'mkdir -p "$3/bin" && ln -s "${0%/*}"/{pip,pytest} "$3/bin"',
    "apt-cache": "echo 'Depends: postgresql-15'",
    "dpkg-query": "exit 1",
    "dpkg-deb": "[[ $1 != -f ]] || echo libc6",
    "tar": "",
    "cmake": 'mkdir -p build/default/bin && ln -sf "${0%/*}/balance" build/default/bin',
    "balance": "echo ran",
    "pytest": "echo ran",
    "id": 'echo "$USER_ID"',
    "sudo": f'echo "{PROMPT}" >&2; exec "$@"',
}


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "bin"
        self.bin.mkdir()
        shutil.copytree(ROOT / "scripts", folder / "scripts")
        (folder / "tests").mkdir()
        (folder / "tests/requirements.txt").touch()
        for tool in TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        for name, script in MOCKS.items():
            self.mock(name, script)

    def mock(self, name, script):
        (self.bin / name).write_text(f"#!{self.bin}/bash\n{script}\n")
        (self.bin / name).chmod(0o755)

    def run(self, command, status=0, fail="", user_id=0):
        """The lines that the user sees."""
        calls = self.folder / "calls"
        env = {"PATH": self.bin, "CALLS": calls, "FAIL": fail, "USER_ID": str(user_id)}
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(command.split(), cwd=self.folder, env=env, **merged)
        assert done.returncode == status, done.stdout
        return done.stdout.splitlines()

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize(
    ("command", "preset", "needs"),
    [
        ("scripts/demo", "default", "gcc"),
        ("scripts/test", "test", "gcc pgbouncer prometheus requirements.txt"),
        ("scripts/test asan --stores mysql,valkey", "asan", "clang mysql-server valkey-server"),
    ],
)
def test_installing_prints_one_line(machine, command, preset, needs):
    assert machine.run(command) == [INSTALLING, f"Building in build/{preset}", "ran"]
    calls = machine.calls()
    assert [need for need in needs.split() if need not in " ".join(calls)] == []
    assert len([call for call in calls if call.endswith(" update")]) == 1
    log = (machine.folder / "build/install.log").read_text()
    assert [call for call in calls if f"stderr of {call}" not in log] == []


def test_nothing_is_said_of_installing_if_nothing_is_missing(machine):
    machine.mock("dpkg-query", "echo installed")
    assert machine.run("scripts/demo") == ["Building in build/default", "ran"]


@pytest.mark.parametrize("user_id", [0, 1000])
@pytest.mark.parametrize("step", ["update", "y install", "download", "satisfy", "venv", "^pip"])
def test_a_step_that_fails_shows_its_output_alone_and_ends_the_script(machine, step, user_id):
    lines = machine.run("scripts/test", status=100, fail=step, user_id=user_id)
    *shown, last = [line for line in lines if line != PROMPT]
    failed = machine.calls()[-1]
    assert shown == [INSTALLING, f"stdout of {failed}", f"stderr of {failed}"]
    assert last.startswith("This failed: ") and last.endswith(failed)


def test_the_prompt_of_sudo_is_shown(machine):
    lines = machine.run("scripts/demo", user_id=1000)
    assert lines == [INSTALLING, PROMPT, PROMPT, "Building in build/default", "ran"]
