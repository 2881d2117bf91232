"""A TCP proxy that behaves as a bad network does."""

from __future__ import annotations

import contextlib
import socket
import threading
import time

UP, DOWN = "to the server", "to the client"


def hang_up(*ends: socket.socket) -> None:
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


class Link:
    def __init__(self, host: str, port: int) -> None:
        self.target = (host, port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.lock = threading.Lock()
        self.connections: list[tuple[socket.socket, socket.socket]] = []
        self.abandoned: list[socket.socket] = []
        self.flowing = {UP: threading.Event(), DOWN: threading.Event()}
        # Called with the bytes that one connection has brought for the server so far.
        self.on_sent = lambda link, total: None
        self.heal()
        threading.Thread(target=self.accept, daemon=True).start()

    def heal(self) -> None:
        self.refusing = False
        self.chunk_bytes, self.chunk_seconds = 1 << 16, 0.0
        for direction in self.flowing.values():
            direction.set()

    def stall(self, *directions: str) -> None:
        """Holds the bytes back, and tells neither end."""
        for direction in directions:
            self.flowing[direction].clear()

    def slow_down(self, chunk_bytes: int, chunk_seconds: float) -> None:
        self.chunk_bytes, self.chunk_seconds = chunk_bytes, chunk_seconds

    def cut(self, tell_server: bool = True) -> None:
        """Drops every connection with what it held, and refuses new ones."""
        with self.lock:
            self.refusing = True
            for client, server in self.connections:
                if tell_server:
                    hang_up(server)
                else:
                    self.abandoned.append(server.dup())
                hang_up(client)
            self.connections.clear()

    def end_abandoned(self) -> None:
        """As the server's keepalive would, much later."""
        while self.abandoned:
            with self.abandoned.pop() as server:
                hang_up(server)

    def close(self) -> None:
        self.cut()
        self.end_abandoned()
        hang_up(self.listener)
        self.listener.close()
        for direction in self.flowing.values():
            direction.set()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[self.listener.accept()[0]], daemon=True).start()

    def serve(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError), client, socket.socket() as server:
            with self.lock:
                if self.refusing:
                    return
                server.connect(self.target)
                self.connections.append((client, server))
            back = threading.Thread(target=self.carry, args=(client, server, DOWN), daemon=True)
            back.start()
            self.carry(client, server, UP)
            back.join()

    def carry(self, client: socket.socket, server: socket.socket, direction: str) -> None:
        source, sink = (client, server) if direction == UP else (server, client)
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            total = 0
            while data := source.recv(self.chunk_bytes):
                total += len(data)
                if direction == UP:
                    self.on_sent(self, total)
                self.flowing[direction].wait()
                time.sleep(self.chunk_seconds)
                if (client, server) not in self.connections:
                    return
                sink.sendall(data)
        self.flowing[direction].wait()
        with self.lock:
            if (client, server) in self.connections:
                self.connections.remove((client, server))
                hang_up(client, server)
