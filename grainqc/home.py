"""The folder that holds an installation's state."""

import os
import secrets
from pathlib import Path

from platformdirs import user_data_path

# As Linux and macOS name them. Linux puts "fuse." before some.
NETWORK_FILE_SYSTEMS = {
    *("cifs", "smb3", "smbfs", "nfs", "nfs4", "afpfs", "afs", "webdav", "davfs"),
    *("ceph", "glusterfs", "lustre", "gvfsd-fuse", "rclone", "s3fs", "sshfs"),
}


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
        from filelock import FileLock  # slow to import

        with FileLock(path.parent / "tmp" / f"{path.name}.lock"):
            if not path.exists():  # of processes that start together, one writes and all read its secret
                draft = path.with_suffix(".part")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(n_bytes))
                draft.replace(path)
    return path.read_text()


def is_on_network_share(path: Path) -> bool:
    """Whether the system says that `path` is on another computer's disk."""
    path = path.resolve()  # on Windows, this turns a mapped drive into \\server\share
    if os.name == "nt":
        return not path.drive.endswith(":")
    import psutil

    types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    nearest = next((types[folder] for folder in (path, *path.parents) if folder in types), "")
    return nearest.removeprefix("fuse.") in NETWORK_FILE_SYSTEMS
