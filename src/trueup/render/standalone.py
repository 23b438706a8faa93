"""A page in one file, whose policy lets it fetch nothing and run only its own script."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

_FRAME = Template("""\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="$policy">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>$title</title>
<style>$style</style>
</head>
<body>
$body<script>$script</script>
</body>
</html>
""")
_BASE_STYLE = """\
:root {
  color-scheme: light dark;
  --page: light-dark(#f3f4f6, #14171c);
  --card: light-dark(#fff, #1e232b);
  --ink: light-dark(#1b2028, #e6e9ee);
  --faint: light-dark(#5d6675, #9aa4b4);
  --line: light-dark(#c3c9d3, #465061);
  --chosen: light-dark(#1659d1, #7cabff);
  --red: light-dark(#c22525, #ff8a8a);
  --amber: light-dark(#946200, #eebd52);
  --green: light-dark(#167a36, #5fd184);
  --teal: light-dark(#0b7285, #66cfe0);
  --purple: light-dark(#8b35c7, #cf9bf7);
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { background: var(--page); color: var(--ink); }
"""


def standalone_page(package: str, title: str, **slots: str) -> str:
    """A package's `page.html` as the body, with `page.css` and `page.js`. The caller escapes the slots."""
    script, style, body = (
        (files(package) / f"page.{kind}").read_text("utf-8") for kind in ("js", "css", "html")
    )
    style = _BASE_STYLE + style
    policy = f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'"
    body = Template(body).substitute(slots)
    return _FRAME.substitute(policy=policy, title=escape(title), style=style, body=body, script=script)


def _digest(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
