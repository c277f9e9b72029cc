"""Read the parts of a rotated log again as one file, and trace its lines back to the parts."""

from bisect import bisect_right
from typing import TypeVar

from msgspec.structs import replace

from tokentax.ingest.errors import cause_of, encodable
from tokentax.ingest.files import Reading, read_member
from tokentax.ingest.io.archives import Member, Unpacker
from tokentax.ingest.io.sources import Source
from tokentax.ingest.io.streams import Chunks, as_utf8, chunks_of, from_chunks, head_of, open_file
from tokentax.ingest.rotation.order import cut_tables, rotated_logs
from tokentax.table.records import Call, Diagnostic, Run

Located = TypeVar("Located", Run, Call, Diagnostic)


class RotatedLogs:
    """Joins rotated logs. Each is read under the path of its first part, with line numbers that run on."""

    def __init__(self) -> None:
        self._parts: dict[str, list[tuple[int, str]]] = {}
        """For each log, the line at which each part begins, and its path."""

    def join(self, by_source: dict[Source, list[Reading]]) -> list[Reading]:
        """Return all the readings, with one in place of those that are parts of a log."""
        sources = {reading.path: source for source, readings in by_source.items() for reading in readings}
        readings = [reading for group in by_source.values() for reading in group]
        parts = {reading.path: reading for reading in readings}  # A file's own comes after that of its source.
        logs, copies = rotated_logs({path: part.edges for path, part in parts.items() if part.edges})
        replaced: dict[str, Reading] = {}
        for paths in logs + cut_tables({path: part.is_trace for path, part in parts.items() if not part.edges}):
            joined = self._read({path: sources[path] for path in paths}, parts[paths[1]].diagnostics)
            if joined and joined.is_trace:
                replaced |= {path: Reading(path, is_trace=True) for path in paths} | {joined.path: joined}
        for copy, original in copies.items():
            if original in replaced:
                replaced[copy] = Reading(copy, is_trace=True)
        return [replaced.get(each.path, each) if parts[each.path] is each else each for each in readings]

    def trace_back(self, run: Run) -> Run:
        """Return the run with the file and the line from which it and each of its calls came."""
        if not self._parts or not any(call.path in self._parts for call in run.billed_calls()):
            return run
        return self.located(run.with_calls(self.located))

    def located(self, item: Located) -> Located:
        """Return a run, a call or a diagnostic with its own part's path and line."""
        parts = self._parts.get(item.path)
        if not parts or not item.line:
            return item
        first_line, path = parts[bisect_right(parts, item.line, key=lambda part: part[0]) - 1]
        return replace(item, path=path, line=item.line - first_line + 1)

    def _read(self, sources: dict[str, Source], diagnostics: list[Diagnostic]) -> Reading | None:
        """Return what the files hold together. If they cannot be read again, say so and return None."""
        first, second, *_ = sources
        cause = "a pipe cannot be read twice, so pass files, or one stream of the parts in order"
        if all(source.regular for source in sources.values()):
            parts: list[tuple[int, str]] = []
            try:
                stream = from_chunks(_concatenated(sources, parts))
                joined = read_member(Member(first, stream, head_of(stream)), named=True, on_disk=None)
            except (OSError, MemoryError) as error:
                cause = cause_of(error)
            else:
                self._parts[first] = parts
                return joined
        message = f"continues {first}, but was read apart from it and may count calls twice: {cause}"
        diagnostics.append(Diagnostic(second, None, message, "misread"))
        return None


def _concatenated(sources: dict[str, Source], parts: list[tuple[int, str]]) -> Chunks:
    """Yield the files' text, and add to `parts` the line at which each begins."""
    line = 1
    for path, source in sources.items():
        parts.append((line, path))
        chunk = b""
        for chunk in _text_of(path, source):
            line += chunk.count(b"\n")
            yield chunk
        if not chunk.endswith(b"\n"):
            line += 1
            yield b"\n"


def _text_of(path: str, source: Source) -> Chunks:
    """Yield the text of a source, or of a file in it. Damage was reported when it was first read."""
    with open_file(source.path, lambda size: None) as file:
        for member in Unpacker(source.size, []).members(encodable(source.path), file):
            if member.path == path:
                yield from chunks_of(as_utf8(member.stream, member.head))
                return
