"""Wall times as an SVG of grouped bars. Each group has its own scale, since they differ a hundredfold."""

from benchmarks.runs import TOOLS

_COLOURS = {"trueup": "#0969da", "terraform": "#8c959f", "tofu": "#c4ccd4"}
_WIDTH, _LEFT, _LONGEST_BAR = 720, 220, 420
_BAR, _GAP, _TOP = 18, 14, 40


def chart(groups):
    """`groups` has, for each label, the seconds of each tool."""
    shapes, top = [], _TOP
    for label, seconds in groups.items():
        shapes.append(f'<text x="12" y="{top + 12}" font-weight="bold">{label}</text>')
        for tool, taken in seconds.items():
            length = max(_LONGEST_BAR * taken / max(seconds.values()), 1)
            shapes += [
                f'<text x="{_LEFT - 8}" y="{top + 12}" text-anchor="end">{TOOLS[tool]}</text>',
                f'<rect x="{_LEFT}" y="{top}" width="{length:.1f}" height="{_BAR - 3}" '
                f'fill="{_COLOURS[tool]}"/>',
                f'<text x="{_LEFT + length + 6:.1f}" y="{top + 12}">{taken:.2f} s</text>',
            ]
            top += _BAR
        top += _GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {top}" width="{_WIDTH}" '
            'font-family="sans-serif" font-size="12" fill="#1f2328">',
            f'<rect width="{_WIDTH}" height="{top}" fill="#fff"/>',
            '<text x="12" y="22">Wall time. Shorter is better, and each group has its own scale.</text>',
            *shapes,
            "</svg>\n",
        ]
    )
