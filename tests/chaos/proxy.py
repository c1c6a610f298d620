"""Stands between the workers and Redis, so that a reply can be lost after its write has happened."""

import socket
import threading
from contextlib import suppress

from streamarm.threads import in_background


class Proxy:
    def __init__(self, port):
        self._target, self._listener = ("127.0.0.1", port), socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self._marker, self.has_lost = None, threading.Event()

    def __enter__(self):
        in_background(self._accept)
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def lose_reply_to(self, marker):
        """Cut the connection of the next successful script that names `marker`."""
        self.has_lost.clear()
        self._marker = marker

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            in_background(lambda client=client: self._serve(client))

    def _serve(self, client):
        is_marked = False

        def on_request(chunk):
            nonlocal is_marked
            is_marked |= bool((marker := self._marker) and b"EVALSHA" in chunk[:32] and marker in chunk)

        def on_reply(chunk):
            nonlocal is_marked
            was_marked, is_marked = is_marked, False
            if was_marked and self._marker and not chunk.startswith(b"-"):
                self._marker = None
                self.has_lost.set()
                raise ConnectionError

        with client, socket.create_connection(self._target) as server:
            requests = in_background(lambda: _pump(client, server, on_request))
            _pump(server, client, on_reply)
            requests.result()


def _pump(source, sink, observe):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(1 << 16):
            observe(chunk)
            sink.sendall(chunk)
    for end in (source, sink):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
