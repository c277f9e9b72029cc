"""Keep a folder of generated files up to date, without ever losing what a person wrote there."""

import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from tokentax.errors import TokentaxError, os_cause
from tokentax.files import write_atomically
from tokentax.rules.file import RULES_FILE

MANIFEST = ".tokentax.sha256"
"""The checksum of each file as it was generated, which is how an edit is noticed."""

PLAN_MANIFEST = ".tokentax-plan.sha256"
"""The same for `tokentax plan`, so that neither command takes the other's files for its own."""

_ENTRY = re.compile(r"^([0-9a-f]{64})  (.+?)\r?$", re.MULTILINE)


class Changes(NamedTuple):
    """The names of the files that an update touched."""

    written: list[str]
    removed: list[str]
    """Files of an earlier export that this one no longer has."""


def update_folder(
    folder: Path, files: Mapping[str, str], force: bool = False, keep: str | None = None, manifest: str = MANIFEST
) -> Changes:
    """Make the folder hold these files, and none left over from an earlier export.

    Everything is checked before anything is written. The file `keep` is left as it is, edited or not.
    """
    if folder.exists() and not folder.is_dir():
        raise TokentaxError(f"{folder} is a file; -o names the folder to write to")
    known = _manifest(folder, manifest)
    wanted = _checksums(files)
    wanted.pop(keep or "", None)
    present = {}
    for name in (*wanted, *known):
        if name != keep and (content := _read(folder / name)) is not None:
            present[name] = _checksum(content)
    edited = [name for name, found in present.items() if found not in (wanted.get(name), known.get(name))]
    if edited and not force:
        raise TokentaxError(_refusal(folder, edited, known, manifest))

    for name in wanted:
        if present.get(name) != wanted[name]:
            write_atomically(folder / name, files[name])
    removed = [name for name in present if name not in wanted]
    for name in removed:
        _remove(folder / name)
    entries = dict(wanted)
    if keep in known:
        entries[keep] = known[keep]
    write_atomically(folder / manifest, _listing(entries))
    return Changes(list(wanted), removed)


def with_manifest(files: Mapping[str, str]) -> dict[str, str]:
    """Return the files and the manifest that `update_folder` would write for them."""
    return {**files, MANIFEST: _listing(_checksums(files))}


def _checksums(files: Mapping[str, str]) -> dict[str, str]:
    return {name: _checksum(text.encode("utf-8", "replace")) for name, text in files.items()}


def _listing(checksums: Mapping[str, str]) -> str:
    return "".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums))


def _refusal(folder: Path, edited: list[str], known: Mapping[str, str], manifest: str) -> str:
    lines = ["nothing was written, because this would lose work:"]
    for name in edited:
        cause = "was edited" if name in known else "was not written by tokentax"
        lines.append(f"{folder / name} {cause}")
    if manifest == PLAN_MANIFEST:
        return "\n".join([*lines, "Move these files away, or choose another folder."])
    lines.append("Pass --force to replace or remove these files, or choose another folder.")
    if RULES_FILE in edited:
        lines.append(f"To keep your rules and write code from them: tokentax rules --from {folder / RULES_FILE}")
    return "\n".join(lines)


def _manifest(folder: Path, manifest: str) -> dict[str, str]:
    """Return the recorded checksums by name. A name that leads out of the folder is not ours, whatever is recorded."""
    content = _read(folder / manifest) or b""
    inside = folder.resolve()
    checksums = {}
    for checksum, name in _ENTRY.findall(content.decode("utf-8", "replace")):
        if name.isprintable() and (inside / name).parent.resolve().is_relative_to(inside):
            checksums[name] = checksum
    return checksums


def _checksum(content: bytes) -> str:
    """Hash a file's content. Line endings that version control has converted are no edit."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise TokentaxError(f"cannot write {path}: {os_cause(error)}") from None


def _remove(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        raise TokentaxError(f"cannot remove {path}: {os_cause(error)}") from None
