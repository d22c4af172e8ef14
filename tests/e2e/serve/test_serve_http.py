"""How `jobmeter serve` listens, and how it bears with clients that misbehave."""
import contextlib
import select
import signal
import socket
import urllib.error

import psutil
import pytest
from serving import Server, fetch
from support import MIB, jobmeter, wait_for

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n"


@pytest.fixture
def server():
    # ASan holds on to freed memory unless it is told not to.
    with Server("--dcgm", "off", env={"ASAN_OPTIONS": "quarantine_size_mb=0"}) as running:
        yield running


def connect(server):
    return socket.create_connection((server.host, server.port), timeout=30)


def is_closed(client):
    with contextlib.suppress(ConnectionError):
        return bool(select.select([client], [], [], 0)[0]) and client.recv(65536) == b""
    return True


def assert_sampling(server):
    def cost(page):
        return page.value("monitor_cpu_time_seconds_total")
    before = cost(server.scrape())
    server.await_page(lambda page: cost(page) > before)


def test_only_the_metrics_are_served(server):
    with fetch(f"{server.url}?ignored=1") as response:
        assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    with connect(server) as client:
        client.sendall(b"HEAD /metrics HTTP/1.1\r\n\r\n")
        reply = client.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 200") and reply.endswith(b"\r\n\r\n")
    with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
        fetch(server.url.replace("metrics", "<b>"))
    assert refusal.value.read() == b"jobmeter serves /metrics\n"
    with pytest.raises(urllib.error.HTTPError, match="501|405"):
        fetch(server.url, method="DELETE")


def test_the_default_is_loopback():
    assert "127.0.0.1:9942" in jobmeter("serve", "--help").stdout


def test_it_listens_only_where_it_is_told(server):
    listening = [each.laddr for each in psutil.Process(server.process.pid).connections()]
    assert listening == [("127.0.0.1", server.port)]
    result = jobmeter("serve", "--listen", f"127.0.0.1:{server.port}", status=1)
    assert f"cannot listen on 127.0.0.1:{server.port}: Address already in use" in result.stderr
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(timeout=30) == 0


def test_a_host_may_be_a_name():
    with Server(listen="localhost:0") as server:
        assert server.host in ("127.0.0.1", "[::1]") and server.scrape().value("build_info") == 1


@pytest.mark.parametrize("address", ["9942", ":9942", "127.0.0.1", "127.0.0.1:", "::1:9942",
                                     "[]:1", "127.0.0.1:65536", "127.0.0.1:http"])
def test_a_bad_address_is_a_usage_error(address):
    assert "--listen" in jobmeter("serve", "--listen", address, status=2).stderr


def test_idle_clients_are_few_and_lock_nobody_out(server):
    seen = psutil.Process(server.process.pid)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(server)) for _ in range(300)]
        assert_sampling(server)
        wait_for(lambda: all(map(is_closed, clients[:-64])), "the oldest to be closed")
        assert len(seen.connections()) <= 64 + 1


def test_a_client_that_trickles_is_cut_off(server):
    def send_a_byte():
        with contextlib.suppress(ConnectionError):
            client.send(b"a")
        return is_closed(client)
    with connect(server) as client:
        client.sendall(b"GET /")
        assert_sampling(server)
        wait_for(send_a_byte, "the deadline")


@pytest.mark.parametrize("start, filler", [
    (b"GET /", b"a"),
    (b"GET /metrics HTTP/1.1\r\n", b"Header: value\r\n"),
    (b"GET /metrics HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n", b"a"),
    (b"GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", b"0"),
    (b"", REQUEST),
    (b"", bytes(range(256))),
], ids=["path", "headers", "body", "chunk", "pipeline", "binary"])
def test_an_endless_request_does_not_grow_memory(server, start, filler):
    seen = psutil.Process(server.process.pid)
    server.scrape()
    before = seen.memory_info().rss
    block = filler * (MIB // len(filler))
    with connect(server) as client:
        client.settimeout(0.5)
        with pytest.raises((ConnectionError, TimeoutError)):
            client.sendall(start)
            for _ in range(128):
                client.sendall(block)
        assert_sampling(server)
        assert seen.memory_info().rss < before + 4 * MIB


def test_clients_that_leave_early_leave_nothing_behind(server):
    seen = psutil.Process(server.process.pid)
    for _ in range(200):
        with connect(server) as client:
            client.sendall(REQUEST)
    assert_sampling(server)
    wait_for(lambda: len(seen.connections()) == 1, "the connections to go")
