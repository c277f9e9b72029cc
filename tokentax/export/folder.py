"""Keep a folder of generated files up to date, without ever losing what a person wrote there."""

import re
from codecs import BOM_UTF8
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

PLAN_RULES = "rules"
"""The folder in which a plan has a folder of rules for each target."""

_ENTRY = re.compile(r"^([0-9a-f]{64})  (.+?)\r?$", re.MULTILINE)


class Changes(NamedTuple):
    """The names of the files that an update touched."""

    written: list[str]
    removed: list[str]
    """Files of an earlier export that this one no longer has."""


class Update(NamedTuple):
    """Changes to a folder that are known to lose no work, and are not yet made."""

    folder: Path
    texts: dict[str, str]
    """The files that differ from what is there."""
    changes: Changes
    manifest: str
    listing: str

    def apply(self) -> Changes:
        """Write and remove the files, and then record them."""
        for name, text in self.texts.items():
            write_atomically(self.folder / name, text)
        for name in self.changes.removed:
            _remove(self.folder / name)
        write_atomically(self.folder / self.manifest, self.listing)
        return self.changes


def prepare_update(
    folder: Path, files: Mapping[str, str], force: bool = False, keep: str | None = None, manifest: str = MANIFEST
) -> Update:
    """Work out how to make the folder hold these files, and none left over from an earlier export.

    The text given for the file `keep` must hold all that a person wrote in it, so it is no loss if that was edited.
    """
    if folder.exists() and not folder.is_dir():
        raise TokentaxError(f"{folder} is a file; -o names the folder to write to")
    known = _manifest(folder, manifest)
    wanted = _checksums(files)
    present = {}
    for name in (*wanted, *known):
        if (content := _read(folder / name)) is not None:
            present[name] = _checksum(content)
    edited = [name for name, found in present.items() if found not in (wanted.get(name), known.get(name))]
    at_risk = [name for name in edited if name != keep]
    if at_risk and not force:
        raise TokentaxError(_refusal(folder, at_risk, known, manifest))

    texts = {name: files[name] for name in wanted if present.get(name) != wanted[name]}
    written = [name for name in wanted if name != keep or name in texts]
    removed = [name for name in present if name not in wanted]
    entries = dict(wanted)
    if keep in present and present[keep] != known.get(keep):  # It stays a person's work.
        del entries[keep]
        if keep in known:
            entries[keep] = known[keep]
    return Update(folder, texts, Changes(written, removed), manifest, _listing(entries))


def _checksums(files: Mapping[str, str]) -> dict[str, str]:
    return {name: _checksum(text.encode("utf-8", "replace")) for name, text in files.items()}


def _listing(checksums: Mapping[str, str]) -> str:
    return "".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums))


def _refusal(folder: Path, edited: list[str], known: Mapping[str, str], manifest: str) -> str:
    lines = ["nothing was written, because this would lose work:"]
    for name in edited:
        cause = "was edited" if name in known else "was not written by tokentax"
        lines.append(f"{folder / name} {cause}")
    lines.append("Move these files away, or choose another folder.")
    if manifest == PLAN_MANIFEST:
        return "\n".join(lines)
    lines.append("`tokentax rules --force` replaces them, and the folder's rules too.")
    if RULES_FILE in edited:
        lines.append(f"To keep your rules and write code from them: tokentax rules --from {folder / RULES_FILE}")
    return "\n".join(lines)


def _manifest(folder: Path, manifest: str) -> dict[str, str]:
    """Return the recorded checksums by name.

    Whatever is recorded, a name that leads out of the folder is not ours, and a plan's rules have their own manifest.
    """
    content = _read(folder / manifest) or b""
    inside = folder.resolve()
    checksums = {}
    for checksum, name in _ENTRY.findall(content.decode("utf-8", "replace")):
        if manifest == PLAN_MANIFEST and name.startswith(f"{PLAN_RULES}/"):
            continue
        if name.isprintable() and (inside / name).parent.resolve().is_relative_to(inside):
            checksums[name] = checksum
    return checksums


def _checksum(content: bytes) -> str:
    """Hash a file's content. A byte-order mark is no edit, nor are line endings that version control converted."""
    return sha256(content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")).hexdigest()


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
