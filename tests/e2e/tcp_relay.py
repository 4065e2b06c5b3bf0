"""A TCP relay for an agent's link, which a test can cut, reset, freeze or block."""

import contextlib
import socket
import struct
import threading
import time


class Relay:
    def __init__(self, address, delay=0):
        self.delay = delay
        host, port = address.split(":")
        self.upstream = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.sockets = []
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            try:
                near, _ = self.listener.accept()
            except OSError:
                return
            try:
                far = socket.create_connection(self.upstream)
            except OSError:
                near.close()
                continue
            self.sockets += [near, far]
            for ends in ((near, far), (far, near)):
                threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink):
        with contextlib.suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                self.flowing.wait()
                time.sleep(self.delay)
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self, reset=False):
        sockets, self.sockets = self.sockets, []
        for link in sockets:
            with contextlib.suppress(OSError), link:
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
                link.shutdown(socket.SHUT_RD if reset else socket.SHUT_RDWR)

    def freeze(self):
        """Stops forwarding, and keeps both connections open."""
        self.flowing.clear()

    def thaw(self):
        self.flowing.set()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.thaw()
        self.cut()
