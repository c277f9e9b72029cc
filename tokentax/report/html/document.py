"""Fill a page's template. Templates escape every value, and scripts write only text nodes."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from tokentax import figures
from tokentax.report import phrases
from tokentax.report.plan import phrases as plan_phrases
from tokentax.report.plan import total as plan_total

_PACKAGE = "tokentax.report.html"
_ASSETS = ("base.css", "report.css", "bill.css", "elements.js", "page.js", "flame.js")


def page_template(name: str, assets: Sequence[str], priced: bool, content: bool) -> Template:
    """Return a template that holds the common style sheets and scripts, then these, and may run nothing else."""
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    style, script = _inlined(assets, ".css"), _inlined(assets, ".js")
    environment.globals.update(
        phrases=phrases,
        words=plan_phrases,
        total=plan_total,
        priced=priced,
        content=content,
        style=style,
        script=script,
        policy=_policy(style, script),
    )
    environment.filters.update(
        amount=figures.dollars if priced else figures.tokens,
        dollars=figures.dollars,
        tokens=figures.tokens,
        share=figures.share,
        counted=figures.counted,
        commas="{:,}".format,
        length_of=_length,
        prose=_prose,
    )
    return environment.get_template(name)


def _inlined(assets: Sequence[str], suffix: str) -> str:
    folder = files(_PACKAGE) / "assets"
    return "\n".join((folder / name).read_text("utf-8") for name in (*_ASSETS, *assets) if name.endswith(suffix))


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
