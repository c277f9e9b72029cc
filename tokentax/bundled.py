"""Locate the top-level data folders, which a wheel holds inside the package."""

from pathlib import Path


def bundled(name: str) -> Path:
    """Return the folder `pricing` or `sample_logs`, in an installed wheel or in a checkout."""
    package = Path(__file__).parent
    packaged = package / "_data" / name
    return packaged if packaged.is_dir() else package.parent / name
