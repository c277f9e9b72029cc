"""Read a price file."""

from pathlib import Path

from tokentax.config_files import parse_yaml, read_text
from tokentax.prices.schema import VERSION, Header, Listing, Model

_EXAMPLE = "models: {my-model: {input: 3, output: 15}}"


def read_price_file(path: Path) -> list[Listing]:
    """Return the models in a price file. Raises TokentaxError, with the line and the cause, for any mistake."""
    root = parse_yaml(read_text(path, "price file"), str(path), full=True)
    if not root.is_mapping:
        root.fail(f"a price file is a mapping, such as `{_EXAMPLE}`")
    # First, because a later version may have keys that this one does not know.
    version = root.mapping().get("version")
    if version and isinstance(version.value(), int) and version.value() > VERSION:
        version.fail(f"this file is version {version.value()} and tokentax reads {VERSION}: upgrade tokentax")

    # Not strict, because YAML reads `1e-3` as text.
    header = root.convert(Header, strict=False)
    provider = header.provider or path.name
    source = header.source or str(path)
    return [
        Listing(name, body.convert(Model, strict=False), provider, source, header.url, header.date)
        for name, body in header.models.mapping().items()
    ]
