"""Where compiled kernels are kept between runs."""

import os
from pathlib import Path


def cache_folder(engine: str) -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("CAFFELIKE_CACHE_DIR") or Path(caches, "caffelike"), engine)
