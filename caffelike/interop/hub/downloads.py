"""Fetching files with `huggingface_hub`, which keeps a cache and shows the progress."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from caffelike.diagnostics import FileError, MissingFileError, UsageError, printable, shown
from caffelike.process.extras import require

_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"


class Hub:
    """One repository: `OWNER/NAME`, or `OWNER/NAME@REVISION`."""

    def __init__(self, address: str) -> None:
        self.name = f"hf:{address}"
        if not (parts := re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?", address, re.ASCII)):
            raise UsageError(
                f"{shown(self.name)} does not name a model on the hub",
                hint="write `hf:OWNER/NAME`, as in `hf:timm/resnet18.a1_in1k`",
            )
        self._id, self._revision = parts.groups()
        self._client = require("huggingface_hub", "hub", "Downloading a model")

    def download(self, name: str) -> Path | None:
        """The file in the cache, or None if the repository has none of that name."""
        from huggingface_hub import errors
        from huggingface_hub.utils.tqdm import are_progress_bars_disabled

        with self._explaining(name):
            known = self._client.try_to_load_from_cache(self._id, name, revision=self._revision)
            try:  # offline this fails at once, where a download would go on trying
                size = None if isinstance(known, str) else self._size_of(name)
            except Exception:
                if known is None:
                    raise
                return None  # the cache remembers that there is none
            # The client draws its bar only in a terminal.
            if size is not None and not are_progress_bars_disabled():
                amount = f" ({size / 1e6:.0f} MB)" * (size >= 1e6)
                print(f"Downloading {printable(name)} of {self.name}{amount}", file=sys.stderr)
            try:
                return Path(self._client.hf_hub_download(self._id, name, revision=self._revision))
            except errors.EntryNotFoundError as error:
                if isinstance(error, errors.LocalEntryNotFoundError):
                    raise
                return None

    def has(self, name: str) -> bool:
        with self._explaining(name):
            return self._size_of(name) is not None

    def _size_of(self, name: str) -> int | None:
        from huggingface_hub import errors

        try:
            url = self._client.hf_hub_url(self._id, name, revision=self._revision)
            return int(self._client.get_hf_file_metadata(url).size or 0)
        except errors.EntryNotFoundError:
            return None

    @contextlib.contextmanager
    def _explaining(self, file: str) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except errors.HFValidationError as error:
            raise UsageError(f"`{self.name}` does not name a model on the hub: {error}") from None
        except errors.GatedRepoError:
            raise FileError(
                f"`{self.name}` is gated: its owner must grant you access",
                hint=f"accept its terms on its page on the hub, and {_LOG_IN}",
            ) from None
        except errors.RepositoryNotFoundError:
            raise MissingFileError(
                f"the hub has no model `{self._id}`, or it is private",
                hint=f"check the spelling; for a private model, {_LOG_IN}",
            ) from None
        except errors.RevisionNotFoundError:
            raise MissingFileError(f"`{self._id}` has no revision `{self._revision}`") from None
        except errors.OfflineModeIsEnabled:
            raise self._offline(file, "HF_HUB_OFFLINE is set") from None
        except errors.HfHubHTTPError as error:
            raise FileError(
                f"the hub answered {error.response.status_code} when asked for {file} of "
                f"`{self.name}`",
                hint=f"check the name, and try again later; if the model is private, {_LOG_IN}",
            ) from None
        except Exception as error:  # which HTTP library raises it depends on the client's version
            if isinstance(error, OSError) and error.filename:
                message = f"cannot keep {file} of `{self.name}` in `{error.filename}`"
                hint = "HF_HOME chooses another place for the cache"
                raise FileError(f"{message}: {error.strerror}", hint=hint) from None
            raise self._offline(file, str(error) or type(error).__name__) from None

    def _offline(self, file: str, cause: str) -> FileError:
        return FileError(
            f"cannot download {file} of `{self.name}`: you seem to be offline ({cause})",
            code="offline",
            hint="try again with a connection, or import a folder that holds the model's files",
        )
