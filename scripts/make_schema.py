"""Write docs/report.schema.json from the report's types. Run it after changing them."""

import json
from pathlib import Path

import msgspec

from tokentax.report.model import SCHEMA_VERSION, PlanReport, ProfileReport, Report

SCHEMA_FILE = Path(__file__).resolve().parents[1] / "docs" / "report.schema.json"


def schema_text() -> str:
    """No object is closed, since a release may add keys without raising the version."""
    (schema, *_), definitions = msgspec.json.schema_components([Report, PlanReport, ProfileReport])
    schema["$defs"] = definitions
    for definition in definitions.values():
        if "description" in definition:  # Python versions indent docstrings differently.
            definition["description"] = " ".join(definition["description"].split())
    for report in (definitions["Report"], definitions["PlanReport"], definitions["ProfileReport"]):
        report["properties"]["schema_version"] = {"const": SCHEMA_VERSION}
        report["required"].insert(0, "schema_version")
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "tokentax analyze --format json"}
    return json.dumps(head | schema, indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA_FILE.write_text(schema_text(), encoding="utf-8")
