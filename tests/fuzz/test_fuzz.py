"""A short seeded round of each fuzzer. For a longer one, run build/fuzz/bin/fuzz_NAME yourself."""

import contextlib
import os
import select
import socket
import subprocess

import pytest

from harness import BIN

UUID = "_c_01234567-89ab-cdef-0123-456789abcdef-"
SEEDS = {
    "url": [
        "redis://u:p%40@a:1,[::1]:2/0?lease=1s&x=y",
        "sqlite:a.db",
        "'jdbc:mysql://h?db=d&user=u&password=a+b&useSSL=true&sslMode=VERIFY_CA&charset=utf8'",
        "rediss+sentinel://h/main?db=2&ssl_cert_reqs=none&ssl_check_hostname=false",
        "sqlite+aiosqlite:///a.db",
    ],
    "duration": ["1h30m", "0.5", "500ms", "1w5min"],
    "handle": [f"hf1.{'0' * 32}.42.s.3.30000.a%2Fb", f"hf1.id{'0' * 30}.42.x.0.30000.a"],
    "history": [
        "history1 n\ns1 start succeeded 0 10 20 5 7 u@h k\nb success lost 0 1 0 6 7 h a b\n"
    ],
    "zookeeper_queue": [
        f"{UUID}lock-0000000001\n{UUID}2-share-0000000002\nholdfast1 host 1 lock-0000000003",
        f"{UUID}__READ__0000000001\n{UUID}__WRIT__-2147483648\nab__rlock__0000000002",
    ],
    "zookeeper_record": ["holdfast1 7 0 -1\nvalue"],
}


def fuzz(name, folder, runs):
    options = ["-seed=1", f"-runs={runs}", "-timeout=60", f"-artifact_prefix={folder}/"]
    done = subprocess.run([BIN / f"fuzz_{name}", *options, folder], capture_output=True)
    assert done.returncode == 0, done.stderr[-6000:].decode(errors="replace")


@pytest.mark.parametrize("name", SEEDS)
def test_a_parser_survives_any_input(name, tmp_path):
    for number, seed in enumerate(SEEDS[name]):
        (tmp_path / str(number)).write_text(seed)
    fuzz(name, tmp_path, 200_000)


def test_resp3_is_rewritten_however_it_arrives(tmp_path):
    (tmp_path / "hello").write_bytes(b"%1\r\n$5\r\nproto\r\n:3\r\n+OK\r\n")
    (tmp_path / "push").write_bytes(b">2\r\n$10\r\ninvalidate\r\n*1\r\n$3\r\n\n%_\r\n_\r\n")
    fuzz("resp3", tmp_path, 5000)


def record(seed, port):
    """Runs one input against a real server, and appends what that said."""
    path = seed.with_name("socket")
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(str(path), family=socket.AF_UNIX))
        listener.settimeout(60)
        stack.callback(path.unlink)
        environment = {**os.environ, "FUZZ_SERVER": str(path)}
        command = [BIN / "fuzz_redis", "-detect_leaks=0", seed]  # or it would run the input twice
        run = stack.enter_context(subprocess.Popen(command, env=environment))
        client = stack.enter_context(listener.accept()[0])
        server = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        said = b""
        while True:
            end = select.select([client, server, listener], [], [])[0][0]
            assert end is not listener, "a seed is one conversation"
            if not (data := end.recv(1 << 16)):
                break
            (server if end is client else client).sendall(data)
            said += data if end is server else b""
    assert run.returncode == 0
    assert said
    seed.write_bytes(seed.read_bytes() + said)


def test_the_redis_store_survives_any_reply(deployments, tmp_path):
    redis = deployments("redis")
    for choice in range(12):
        redis.server.ask("FLUSHALL")
        seed = tmp_path / str(choice)
        seed.write_bytes(bytes([choice]))
        record(seed, redis.port)
    fuzz("redis", tmp_path, 5000)
