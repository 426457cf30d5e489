"""Finding and fetching models, against a stand-in for the hub on the loopback interface."""

import errno
import hashlib
import select
import socket
import socketserver
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants, file_download

from scribblecut.core import InputError, Segmenter
from scribblecut.core.errors import Cancelled
from scribblecut.core.predictors.hub import download, is_downloaded, model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL, releases

REVISION = releases()[DEFAULT_MODEL].revision
FILES = {"config.json": b"{}", "model.safetensors": bytes(2_000_000)}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        status, code = self.server.refusal or (200, "")
        body = b"" if self.server.refusal else FILES[self.path.rpartition("/")[2]]
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def point_at(monkeypatch, port):
    address = f"http://127.0.0.1:{port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.asked, server.refusal, server.handle_error = [], None, lambda *_: None
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    point_at(monkeypatch, server.server_port)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    huggingface_hub.close_session()  # a client reads the proxies when it is made
    yield server
    huggingface_hub.close_session()
    server.shutdown()
    server.server_close()


def test_a_download_is_of_the_pinned_revision_reports_its_bytes_and_happens_once(hub):
    assert not is_downloaded(DEFAULT_MODEL)
    assert not hub.asked
    reports = []
    folder = download(DEFAULT_MODEL, reports.append)
    assert {name: (folder / name).read_bytes() for name in FILES} == FILES
    assert all(f"/resolve/{REVISION}/" in path for path in hub.asked)
    assert len(reports) > 5
    assert reports[-1] == sum(map(len, FILES.values()))
    hub.asked.clear()
    assert model_folder(DEFAULT_MODEL) == folder
    assert not hub.asked


class SocksProxy(socketserver.BaseRequestHandler):
    """Speaks just enough of SOCKS 5, and joins every client to the stand-in hub."""

    def handle(self):
        client = self.request
        client.recv(256)
        client.sendall(b"\x05\x00")
        self.server.requests.append(client.recv(256))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.hub_address) as target:
            while data := (source := select.select([client, target], [], [])[0][0]).recv(2**16):
                (target if source is client else client).sendall(data)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_download_goes_through_a_socks_proxy(hub, monkeypatch, scheme):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SocksProxy) as proxy:
        proxy.daemon_threads, proxy.requests, proxy.hub_address = True, [], hub.server_address
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        try:
            folder = download(DEFAULT_MODEL)
        finally:
            proxy.shutdown()
    assert (folder / "model.safetensors").read_bytes() == FILES["model.safetensors"]
    assert {request[-2:] for request in proxy.requests} == {hub.server_port.to_bytes(2)}


@pytest.mark.usefixtures("hub")
def test_a_download_of_the_main_branch_at_that_revision_serves():
    for name in FILES:
        huggingface_hub.hf_hub_download(DEFAULT_MODEL, name)
    assert is_downloaded(DEFAULT_MODEL)


@pytest.mark.usefixtures("hub")
def test_a_download_can_be_cancelled():
    reports = []
    with pytest.raises(Cancelled):
        download(DEFAULT_MODEL, reports.append, lambda: len(reports) > 2)
    assert len(reports) == 3
    assert not is_downloaded(DEFAULT_MODEL)


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((403, ""), "127.0.0.1 answered 403 Forbidden"),
        ((403, "GatedRepo"), "gated"),
        ((401, "GatedRepo"), "gated"),
        ((404, "RepoNotFound"), "no public model of that name"),
        ((404, "EntryNotFound"), "not a SAM 2.1 model"),
    ],
)
def test_a_refusal_is_named(hub, refusal, cause):
    hub.refusal = refusal
    with pytest.raises(InputError, match=rf"^{DEFAULT_MODEL}: .*{cause}.*\Z"):
        Segmenter(np.zeros((9, 9)), assist=True)


def test_a_socks_proxy_without_its_package_is_named(hub, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{hub.server_port}")
    monkeypatch.setitem(sys.modules, "socksio", None)
    with pytest.raises(InputError, match="socksio"):
        download(DEFAULT_MODEL)


@pytest.mark.usefixtures("hub")
def test_no_connection_is_named(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the hub's own attempts
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_at(monkeypatch, deaf.getsockname()[1])
        with pytest.raises(InputError, match="no connection could be made"):
            download(DEFAULT_MODEL)


@pytest.mark.usefixtures("hub")
def test_offline_mode_is_named(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="HF_HUB_OFFLINE"):
        download(DEFAULT_MODEL)


@pytest.mark.usefixtures("hub")
def test_a_full_disk_is_named(monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(file_download, "http_get", fail)
    with pytest.raises(InputError, match=r"\(No space left on device\)"):
        download(DEFAULT_MODEL)


def test_a_folder_needs_no_download_and_a_missing_one_is_named(hub, tmp_path):
    assert is_downloaded(str(tmp_path))
    with pytest.raises(InputError, match="gone: there is no such folder"):
        Segmenter(np.zeros((9, 9)), assist=tmp_path / "gone")
    assert not hub.asked


def test_looking_for_a_model_loads_no_runtime():
    script = (
        "import sys; from scribblecut.core.predictors import hub, models;"
        "hub.is_downloaded(models.DEFAULT_MODEL);"
        "print(*{'onnx', 'onnxruntime', 'numba', 'scipy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
