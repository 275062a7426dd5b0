"""The real client against a small server that answers as the hub does."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from caffelike.diagnostics import FileError, UsageError
from caffelike.interop.hub import read_backbone
from caffelike.interop.importing import import_model

constants = pytest.importorskip("huggingface_hub.constants")

NAME, COMMIT = "hf:some/model", "c" * 40


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        file = self.server.folder / self.path.rpartition("/")[2]
        status, code = self.server.refusal or (
            (200, "") if file.exists() else (404, "EntryNotFound")
        )
        content = file.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.server.fetched.append(self.path)
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(repository, tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.folder, server.refusal, server.fetched = repository("vit"), None, []
    address = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_model_is_downloaded_once_and_then_imports_offline(hub, tmp_path, capsys):
    import_model(f"{NAME}@v1", tmp_path / "first")
    assert f"Downloading model.safetensors of {NAME}@v1" in capsys.readouterr().err
    read_backbone(f"{NAME}@v1")
    files = ["config.json", "preprocessor_config.json", "model.safetensors"]
    assert hub.fetched == [f"/some/model/resolve/v1/{file}" for file in files]
    stop(hub)
    import_model(f"{NAME}@v1", tmp_path / "second")
    first, second = ((tmp_path / name / "model.json").read_text() for name in ("first", "second"))
    assert first == second


def test_a_file_known_to_be_absent_is_no_obstacle_offline(hub):
    (hub.folder / "preprocessor_config.json").unlink()
    read_backbone(NAME)
    stop(hub)
    assert read_backbone(NAME).preparation is None


def test_being_offline_is_said(hub, monkeypatch):
    stop(hub)
    with pytest.raises(FileError, match=r"config\.json of `hf:some/model`: you seem to be offline"):
        read_backbone(NAME)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(FileError, match="HF_HUB_OFFLINE is set"):
        read_backbone(NAME)


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        ((401, "RepoNotFound"), "no model `some/model`, or it is private"),
        ((403, "GatedRepo"), "is gated(?s:.*)HF_TOKEN"),
        ((404, "RevisionNotFound"), "has no revision"),
        ((503, ""), "the hub answered 503"),
    ],
)
def test_a_refusal_is_explained(hub, refusal, message):
    hub.refusal = refusal
    with pytest.raises(FileError, match=message):
        read_backbone(f"{NAME}@v1")


def test_pickled_weights_are_not_even_downloaded(hub):
    (hub.folder / "model.safetensors").rename(hub.folder / "pytorch_model.bin")
    with pytest.raises(FileError, match="only pickled weights"):
        read_backbone(NAME)
    assert all(path.endswith("config.json") for path in hub.fetched)


def test_a_cache_that_cannot_be_written_is_not_taken_for_being_offline(hub, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(FileError, match=r"cannot keep config\.json(?s:.*)HF_HOME"):
        read_backbone(NAME)


@pytest.mark.parametrize("name", ["hf:", "hf:resnet18", "hf:a/b/c", "hf:a/b c", "hf:a/b..c"])
def test_a_malformed_name_is_refused(hub, name):
    with pytest.raises(UsageError, match="does not name a model on the hub"):
        read_backbone(name)


def test_a_name_without_its_prefix_gets_a_hint(tmp_path):
    with pytest.raises(FileError, match="write `hf:timm/resnet18"):
        import_model("timm/resnet18.a1_in1k", tmp_path / "model")
