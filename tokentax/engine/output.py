"""Read a tool's output: a bounded extract, its JSON, and its outcome signals."""

import json
import re
import zlib
from typing import Any

HEAD_CHARS = 1200
TAIL_CHARS = 700
MAX_TEXT_CHARS = 2000
MAX_JSON_CHARS = 65_536
CUT_MARK = "\n[cut: "

_JSON_START = re.compile(r'(?:[^\n{\[]{0,200}\n){0,6}[^\n{\[]{0,200}?(?=\{\s*"|\[\s*(?:["{\[\]]|-?\d+\s*[,\]]))')
_EXIT_CODE = re.compile(
    r"^\[?(?:(?:process |command )?(?:exited|finished|failed) with (?:exit )?(?:code|status)|exit[ _](?:code|status)"
    r"|<?return ?code>?)[:= ]*(-?\d{1,4})\b",
    re.IGNORECASE | re.MULTILINE,
)
_JSON_EXIT_CODE = re.compile(r'"(?:exit_?code|return_?code)": ?(-?\d{1,4})\b', re.IGNORECASE)
_HTTP_STATUS = re.compile(
    r'(?:^(?:< |error:? )?HTTP(?:/[\d.]+| error| status)?:? |^status(?: code)?: |"(?:http_?)?status(?:_?code)?": ?)'
    r"([1-5]\d\d)\b",
    re.IGNORECASE | re.MULTILINE,
)
_ERROR_START = re.compile(
    r"\s*(?:error\b(?!s)|an error occurred|fatal:|traceback \(most|<tool_use_error>|tool '[\w.-]+' timed out"
    r'|\{\s*"error": ?(?:"[^"]|\{\s*"|true))',
    re.IGNORECASE,
)
_STILL_RUNNING = re.compile(
    r"^(?:(?:process|script) running with (?:session|cell) id|command (?:running in|moved to) (?:the )?background)"
    r'|"wall_time_seconds": ?[\d.e-]{1,24}, ?"session_id": ?\d',
    re.IGNORECASE | re.MULTILINE,
)
_NOTHING = re.compile(
    r"|\[\s*\]|\{\s*\}|null|none|\(?no (?:\w+ ){0,2}(?:found|output|results|matches)\)?\.?|(?:\w+:? ){0,3}not found\.?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+\.\d+|\d{2,}|[1-9]")


def text_of(content: Any) -> str:
    """Flatten a string, a list of content blocks or any JSON value to the text that a model would read."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    blocks = content.get("content") if isinstance(content, dict) and len(content) <= 4 else content
    if isinstance(blocks, list) and blocks and all(map(_is_block, blocks)):
        return "\n".join(map(_block_text, blocks))
    return json.dumps(content, ensure_ascii=False, default=str)


def _block_text(block: dict[str, Any]) -> str:
    text = block.get("text")
    return text if isinstance(text, str) else "[media]"


def _is_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    kind = block.get("type")
    if kind in ("text", "input_text", "output_text"):
        return isinstance(block.get("text"), str)
    media = ("image", "image_url", "input_image", "audio", "document", "input_file")
    return kind in media and any(key in block for key in ("source", "data", "image_url", "file_data", "file_id"))


def clip(text: str) -> str:
    """Keep short text and moderate JSON whole. Of anything else keep both ends, around a checksum of the whole."""
    if len(text) <= MAX_TEXT_CHARS:
        return text
    if len(text) <= MAX_JSON_CHARS and text[-12:].rstrip("` \r\n").endswith(("}", "]")) and _JSON_START.match(text):
        return text
    checksum = zlib.crc32(text.encode("utf-8", "replace"))
    return f"{text[:HEAD_CHARS]}{CUT_MARK}{len(text)} characters, {checksum:08x}]\n{text[-TAIL_CHARS:]}"


def json_in(text: str) -> Any:
    """Return the JSON object or array that a text is, or holds after a short preamble, or else None."""
    start = _JSON_START.match(text)
    if start is None:
        return None
    try:
        return json.JSONDecoder().raw_decode(text, start.end())[0]
    except (ValueError, RecursionError):
        return None


def exit_code_in(text: str) -> int | None:
    """Return the exit code that a harness printed at either end of a command's output."""
    head, marker, _ = text[:300].partition("\nOutput:")
    ends = text if len(text) <= 300 else f"{text[:150]}\n{text[-150:]}"
    if marker and "Wall time" in head:  # A header that says all there is to say; the rest is the command's own text.
        ends = head
    lowered = ends.lower()
    if "code" not in lowered and "status" not in lowered:
        return None
    found = _EXIT_CODE.search(ends)
    if not found and text.startswith("{"):
        found = _JSON_EXIT_CODE.search(ends)
    return int(found[1]) if found else None


def http_status_in(text: str) -> int | None:
    """Return the HTTP status near the start of an output."""
    head = text[:120]
    lowered = head.lower()
    if "http" not in lowered and "status" not in lowered:
        return None
    found = _HTTP_STATUS.search(head)
    return int(found[1]) if found else None


def reports_failure(text: str, exit_code: int | None) -> bool:
    """Return whether an output that has no error flag is a failure all the same."""
    if exit_code is not None:
        return exit_code != 0
    return _ERROR_START.match(text) is not None or (http_status_in(text) or 0) >= 400


def reports_running(text: str) -> bool:
    """Return whether an output starts with a harness's word that the process has not finished."""
    return _STILL_RUNNING.search(text[:200]) is not None


def omits_exit_code(text: str) -> bool:
    """Return whether an output starts with Codex's word that a script ended, which is no word on its commands."""
    return text.startswith("Script completed\n")


def is_empty(text: str) -> bool:
    """Return whether an output holds nothing, or only says that nothing was found."""
    return len(text) < 80 and _NOTHING.fullmatch(text.strip()) is not None


def stable_lines(text: str) -> list[str]:
    """Return the first and last lines of an output, with every number but 0 written as N."""
    lines = [line for line in text.splitlines() if line.strip()]
    del lines[6:-6]
    return [_NUMBER.sub("N", " ".join(line[:120].split())) for line in lines]
