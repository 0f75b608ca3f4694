"""A bar chart as SVG. It has no background, and colours that show on light pages and dark."""

import statistics
from collections.abc import Mapping, Sequence
from html import escape

WIDTH, LEFT, LONGEST, TOP, ROW = 680, 150, 470, 36, 30
GREY, BLUE = "#767d86", "#2f81f7"


def bar_chart(title: str, bars: Mapping[str, Sequence[float]], highlight: str) -> str:
    """A bar reaches its figures' median, and its whisker spans them."""
    scale = LONGEST / max(map(max, bars.values()))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}"'
        f' viewBox="0 0 {WIDTH} {TOP + ROW * len(bars)}" role="img"'
        f' font-family="system-ui, sans-serif" font-size="14" fill="{GREY}">',
        f"<title>{escape(title)}</title>",
        f'<text y="18" font-weight="600">{escape(title)}</text>',
    ]
    for row, name in enumerate(sorted(bars, key=lambda name: statistics.median(bars[name]))):
        figures, colour = bars[name], BLUE if name == highlight else GREY
        median = statistics.median(figures)
        low, high = (LEFT + scale * end(figures) for end in (min, max))
        lines += [
            f'<g transform="translate(0 {TOP + ROW * row})" fill="{colour}">',
            f'<text x="{LEFT - 10}" y="15" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" width="{scale * median:.0f}" height="20" opacity="0.6"/>',
            f'<path d="M{low:.0f} 5v10m0-5H{high:.0f}m0-5v10" stroke="{colour}" stroke-width="2"/>',
            f'<text x="{high + 8:.0f}" y="15">{median:.1f}</text>',
            "</g>",
        ]
    return "\n".join([*lines, "</svg>\n"])
