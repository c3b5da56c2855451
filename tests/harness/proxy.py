"""A TCP proxy on loopback that misbehaves to order."""

import contextlib
import socket
import struct
import threading
import time

from harness.process import free_port, retire_port, wait_until


class _Pair:
    """One client's connection, and the proxy's to the server."""

    def __init__(self, client, server):
        self.client, self.server = client, server
        self.drop_reply = False

    def reset(self):
        for end in self.client, self.server:
            _reset(end)


def _reset(end):
    with contextlib.suppress(OSError):
        end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        end.shutdown(socket.SHUT_RDWR)


def _spawn(target, *args):
    thread = threading.Thread(target=target, args=args, daemon=True)
    thread.start()
    return thread


class Proxy:
    def __init__(self, target_port):
        self.reply_delay = 0  # seconds
        self.refusing = False  # new connections are reset at once
        self.faults = 0  # how many of the one-off faults have struck
        self.requests = 0  # how many writes have come from clients
        self.accepted = 0  # how many connections they have made
        self._flowing = threading.Event()
        self._flowing.set()
        self._hearing = threading.Event()  # as _flowing, for requests alone
        self._hearing.set()
        self._lock = threading.Lock()
        self._pairs = set()
        self._trap = None
        self._nonsense = None
        self._break_at = None
        self._late = []
        self._listeners = []
        self._targets = {}  # from each of the proxy's ports to a server's
        self.port = self.forward(target_port)

    def forward(self, target_port):
        """Gives a port that leads to this server. Faults strike all of a proxy's ports alike."""
        port = free_port()
        self._listen("127.0.0.1", port, target_port)
        return port

    def twin(self, address):
        """A proxy with the same ports and servers, at another loopback address."""
        twin = Proxy(self._targets[self.port])
        for port, target_port in self._targets.items():
            twin._listen(address, port, target_port)
        return twin

    def lead_to(self, target_port):
        """Leads new connections to another server. Open ones stay, as when DNS changes."""
        self._targets[self.port] = target_port

    def edit_reply(self, data):
        """For a subclass whose servers tell clients their own addresses."""
        return data

    def cut(self):
        """Silence, as in a partition: nothing is refused, and it all arrives after heal()."""
        self._flowing.clear()

    def cut_at(self, containing):
        """As cut(), from the next request with these bytes."""
        self._trap = ("cut", containing)

    def cut_requests(self):
        """As cut(), except that what the server sends still arrives."""
        self._hearing.clear()

    def delay_replies(self, seconds):
        self.reply_delay = seconds

    def cut_requests_after(self, containing):
        """Passes on the next request with these bytes, and no other until heal(). Replies flow."""
        self._trap = ("last", containing)

    def heal(self):
        self.reply_delay, self.refusing, self._trap = 0, False, None
        self._nonsense = None
        self._hearing.set()
        self._flowing.set()

    def reset(self):
        """Breaks every open connection."""
        with self._lock:
            for pair in self._pairs:
                pair.reset()

    def drop_request(self, containing=b""):
        """Breaks the connection in place of passing on the next request with these bytes."""
        self._trap = ("request", containing)

    def drop_reply(self, containing=b""):
        """Lets the server act on the next such request, and breaks the connection at its reply."""
        self._trap = ("reply", containing)

    def break_reply(self, before):
        """Passes on the next reply with these bytes as far as them, and breaks the connection."""
        self._break_at = before

    def hold_request(self, containing=b""):
        """As drop_request(), but the server gets the request after all at deliver_late()."""
        self._trap = ("late", containing)

    def swallow_request(self, containing=b""):
        """Passes on nothing more from the connection that sends the next such request."""
        self._trap = ("silence", containing)

    def garble(self, nonsense):
        """Until heal(), sends the chunks from nonsense() in place of each reply."""
        self._nonsense = nonsense

    def deliver_late(self):
        """Sends what hold_request() kept, and waits for the server to react."""
        while self._late:
            server, request = self._late.pop(0)
            with server, contextlib.suppress(OSError):
                server.settimeout(2)
                server.sendall(request)
                server.recv(1)

    def wait_for_fault(self, count=1):
        wait_until(lambda: self.faults >= count, "the proxy's fault to strike")

    @property
    def connections(self):
        return len(self._pairs)

    def close(self):
        for listener in self._listeners:
            _reset(listener)
            listener.close()
        for port in self._targets:
            retire_port(port)
        self.reset()
        self._hearing.set()
        self._flowing.set()

    def _listen(self, address, port, target_port):
        self._listeners.append(socket.create_server((address, port), backlog=512))
        self._targets[port] = target_port
        _spawn(self._accept, self._listeners[-1], port)

    def _accept(self, listener, port):
        with contextlib.suppress(OSError):
            while True:
                client = listener.accept()[0]
                self.accepted += 1
                _spawn(self._serve, client, self._targets[port])

    def _serve(self, client, target_port):
        with client, contextlib.suppress(OSError):
            if self.refusing:
                return _reset(client)
            with socket.create_connection(("127.0.0.1", target_port)) as server:
                for end in client, server:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                pair = _Pair(client, server)
                with self._lock:
                    self._pairs.add(pair)
                replies = _spawn(self._pass_replies, pair)
                self._pass_requests(pair)
                replies.join()
                with self._lock:
                    self._pairs.discard(pair)

    def _spring_trap(self, data):
        with self._lock:
            trap = self._trap
            if not trap or trap[1] not in data:
                return None
            self._trap = None
            return trap[0]

    def _pass_requests(self, pair):
        with contextlib.suppress(OSError):
            while data := pair.client.recv(1 << 16):
                self.requests += 1
                self._flowing.wait()
                self._hearing.wait()
                trap = self._spring_trap(data)
                if trap == "last":
                    self._hearing.clear()
                if trap == "cut":
                    self.cut()
                    self.faults += 1
                    self._flowing.wait()
                if trap == "late":
                    self._late.append((pair.server.dup(), data))
                    pair.drop_reply = None  # the reply thread leaves the server's end open
                    _reset(pair.client)
                    self.faults += 1
                    return
                if trap == "silence":
                    self.faults += 1
                    while pair.client.recv(1 << 16):
                        pass
                    break
                if trap == "request":
                    self.faults += 1
                    break
                pair.drop_reply |= trap == "reply"
                pair.server.sendall(data)
        self._flowing.wait()
        pair.reset()

    def _pass_replies(self, pair):
        with contextlib.suppress(OSError):
            while data := pair.server.recv(1 << 16):
                if pair.drop_reply is None:
                    return
                if pair.drop_reply:
                    self.faults += 1
                    break
                time.sleep(self.reply_delay)
                self._flowing.wait()
                break_at = self._break_at
                if break_at and break_at in data:
                    self._break_at = None
                    self.faults += 1
                    pair.client.sendall(data[: data.index(break_at)])
                    break
                nonsense = self._nonsense
                for chunk in nonsense() if nonsense else [self.edit_reply(data)]:
                    pair.client.sendall(chunk)
        self._flowing.wait()
        pair.reset()
