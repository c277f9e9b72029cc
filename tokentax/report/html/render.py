"""Draw the page. Templates escape every value, and the viewer's script writes only text nodes."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tokentax import figures
from tokentax.analysis.analyzer import Analyzer
from tokentax.report import phrases
from tokentax.report.ci_logs import defuse
from tokentax.report.html.context import PageContext
from tokentax.report.html.page import RuleCode, page_of
from tokentax.report.html.viewer import Viewer, viewer_of
from tokentax.report.model import Report
from tokentax.report.plan import phrases as plan_phrases
from tokentax.report.plan import total as plan_total

MAX_BYTES = 9_000_000
_PACKAGE = "tokentax.report.html"
_SLACK_BYTES = 1000
"""For the sentence on what the viewer holds, whose length depends on the answer."""


def render_html(
    analyzer: Analyzer, report: Report, code_of: RuleCode, content: bool = True, max_bytes: int = MAX_BYTES
) -> str:
    """Return the report as one HTML file, giving the viewer whatever room the rest leaves in `max_bytes`.

    Without `content`, no words from a trace are shown but the names of tools and models.
    """
    context = PageContext(analyzer, content)
    style = _inlined("base.css", "report.css", "bill.css", "viewer.css")
    script = _inlined("page.js", "flame.js", "calls.js", "viewer.js")
    template = _environment(context).get_template("page.html")
    values = {
        "page": page_of(context, report, code_of),
        "style": style,
        "script": script,
        "policy": _policy(style, script),
    }
    without_viewer = defuse(template.render(values, viewer=Viewer("", 0, 0)))
    room = max_bytes - _SLACK_BYTES - len(without_viewer.encode())
    return defuse(template.render(values, viewer=viewer_of(context, room)))


def _environment(context: PageContext) -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        phrases=phrases,
        words=plan_phrases,
        total=plan_total,
        priced=context.priced,
        content=context.quoter.shows_content,
        run_count=len(context.runs),
    )
    environment.filters.update(
        amount=figures.dollars if context.priced else figures.tokens,
        dollars=figures.dollars,
        tokens=figures.tokens,
        share=figures.share,
        counted=figures.counted,
        commas="{:,}".format,
        length_of=_length,
        prose=_prose,
    )
    return environment


def _inlined(*names: str) -> str:
    return "\n".join(files(_PACKAGE).joinpath("assets", name).read_text("utf-8") for name in names)


def _policy(style: str, script: str) -> str:
    """Return a content security policy: only our own style sheet and script run, and the script writes no markup."""
    styles, scripts = _hash_source(style), _hash_source(script)
    return (
        f"default-src 'none'; style-src {styles}; script-src {scripts}; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )


def _hash_source(text: str) -> str:
    digest = sha256(text.encode()).digest()
    return f"'sha256-{b64encode(digest).decode()}'"


def _length(part: float, whole: float = 1.0) -> str:
    """Return an SVG length that scales with its chart."""
    length = min(1.0, max(0.0, figures.fraction(part, whole)))
    return f"{length:.2%}"


def _prose(sentence: str) -> Markup:
    """Set what stands between backticks as code."""
    pieces = sentence.split("`")
    for number in range(1, len(pieces), 2):
        pieces[number] = Markup("<code>%s</code>") % pieces[number]
    return Markup().join(pieces)
