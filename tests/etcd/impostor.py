"""An HTTP/2 server that is not etcd, and answers every request as a test tells it to."""

import contextlib
import socket
import struct
import threading

DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
END_STREAM, END_HEADERS = 1, 4
PREFACE_SIZE, FRAME_MAX = 24, 16384


def frame(kind, stream, payload=b"", flags=0):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def headers(stream, fields, last=False):
    """Each field is an HPACK literal, so neither part may be longer than 126 bytes."""
    block = b"".join(
        bytes([0, len(name)]) + name.encode() + bytes([len(value)]) + value.encode()
        for name, value in fields.items()
    )
    return frame(HEADERS, stream, block, END_HEADERS | (END_STREAM if last else 0))


def refusal(stream, status, text=""):
    fields = {":status": "200", "grpc-status": str(status), "grpc-message": text}
    return headers(stream, fields, last=True)


def success(stream, body):
    chunks = (body[at : at + FRAME_MAX] for at in range(0, len(body), FRAME_MAX))
    data = b"".join(frame(DATA, stream, chunk) for chunk in chunks)
    ending = headers(stream, {"grpc-status": "0"}, last=True)
    return headers(stream, {":status": "200"}) + data + ending


def message(protobuf, compressed=False):
    return struct.pack(">?I", compressed, len(protobuf)) + protobuf


def field(number, content):
    """A protobuf field that holds bytes or a message."""
    length, size = b"", len(content)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


class Impostor:
    """answer(stream) gives the bytes to send once a request is complete."""

    def __init__(self, answer, greeting=None):
        self.answer = answer
        self.greeting = frame(SETTINGS, 0) if greeting is None else greeting
        self.requests = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"etcd://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with contextlib.suppress(OSError), client, client.makefile("rb") as incoming:
            incoming.read(PREFACE_SIZE)
            client.sendall(self.greeting)
            while len(head := incoming.read(9)) == 9:
                incoming.read(int.from_bytes(head[:3], "big"))
                kind, flags, stream = struct.unpack(">BBI", head[3:])
                if kind == DATA and flags & END_STREAM:
                    self.requests += 1
                    client.sendall(self.answer(stream))
