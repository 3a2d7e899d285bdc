"""The folder that holds an installation's state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path


def ensure_home() -> Path:
    """Return the installation's folder, creating it and its subfolders if they are missing."""
    home = Path(os.environ.get("GRAINQC_HOME") or user_data_path("grainqc")).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in ("alive", "damaged", "tmp"):
        (home / folder).mkdir(exist_ok=True)
    return home


def read_or_create_secret(path: Path, n_bytes: int = 48) -> str:
    """Return the secret stored in `path`. The first call generates it, readable only by its owner."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(n_bytes))
            draft.flush()
            os.link(draft.name, path)  # of processes that start together, one wins and all read its secret
    return path.read_text()
