"""Find the files that tokentax ships, and write its output files whole or not at all."""

import os
import shutil
from pathlib import Path

from tokentax.errors import TokentaxError, os_cause


def bundled(name: str) -> Path:
    """Return the folder `pricing` or `sample_logs`, in an installed wheel or in a checkout."""
    package = Path(__file__).parent
    packaged = package / "_data" / name
    return packaged if packaged.is_dir() else package.parent / name


def write_atomically(path: Path, content: str | bytes, private: bool = False) -> None:
    """Write a file through a draft beside it, keeping its mode and following a link to it.

    A `private` file, and its folder if that is new, are closed to other users.
    """
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.
        target.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            draft.touch(0o600 if private else 0o666)
            draft.write_bytes(data)
            if target.exists() and not private:
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TokentaxError(f"cannot write {path}: {os_cause(error)}") from None
