"""Builds the Java peers. A peer's folder has a pom.xml, which only pins its class path, and its
sources; what is made from them is kept in build/peers until they change."""

import fcntl
import hashlib
import os
import subprocess

from harness import ROOT
from harness.process import program

# A small heap and a quick start. A benchmark passes flags of its own.
TEST_FLAGS = ("-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")

_RESOLVE = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def class_path(folder, **properties):
    """Resolves and compiles the peer in `folder`. `properties` override those of its pom."""
    pom, sources = folder / "pom.xml", sorted(folder.glob("*.java"))
    inputs = repr(properties).encode() + b"".join(path.read_bytes() for path in [pom, *sources])
    built = ROOT / "build" / "peers" / f"{folder.name}-{hashlib.sha256(inputs).hexdigest()[:12]}"
    built.mkdir(parents=True, exist_ok=True)
    jars, done = built / "jars", built / "done"
    # One lock for all peers, since two runs of Maven can corrupt its local repository.
    with open(built.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            defines = [f"-D{key}={value}" for key, value in properties.items()]
            defines.append(f"-Dmdep.outputFile={jars}")
            _run(program("mvn"), "-q", "-B", "-f", pom, *defines, _RESOLVE)
            _run(program("javac"), "-proc:none", "-cp", jars.read_text(), "-d", built, *sources)
            done.touch()
    return f"{built}{os.pathsep}{jars.read_text()}"


def java_command(folder, main, *arguments, flags=TEST_FLAGS, **properties):
    """The command that runs the class `main` of the peer in `folder`."""
    path = class_path(folder, **properties)
    return [program("java"), *flags, "-cp", path, main, *map(str, arguments)]
