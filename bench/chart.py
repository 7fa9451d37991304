"""A bar chart of speed-ups, as SVG."""

import math
from collections.abc import Mapping
from html import escape

LEFT, WIDTH, ROW = 150, 440, 22


def draw(title: str, ratios: Mapping[str, float]) -> str:
    """On a logarithmic axis, so a loss points left."""
    low = min(0, math.floor(math.log2(min(ratios.values()))))
    high = max(1, math.ceil(math.log2(max(ratios.values()))))
    bottom = 36 + ROW * len(ratios)

    def x(ratio: float) -> float:
        return round(LEFT + WIDTH * (math.log2(ratio) - low) / (high - low), 1)

    def text(at: float, y: float, words: str, anchor: str) -> str:
        return f'<text x="{at}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>', text(LEFT, 20, title, "start")]
    for power in range(low, high + 1):
        parts.append(f'<path d="M{x(2**power)} 32V{bottom}" stroke="#ddd"/>')
        parts.append(text(x(2**power), bottom + 16, f"{2**power:g}x", "middle"))
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y = 36 + ROW * row + ROW / 2
        color = "#2a6fb0" if ratio >= 1 else "#c0392b"
        parts.append(f'<path d="M{x(1)} {y}H{x(ratio)}" stroke="{color}" stroke-width="14"/>')
        parts += [
            text(LEFT - 8, y + 4, name, "end"),
            text(max(x(1), x(ratio)) + 6, y + 4, f"{ratio:.2f}", "start"),
        ]
    size = f'width="{LEFT + WIDTH + 50}" height="{bottom + 26}"'
    font = 'font-family="sans-serif" font-size="13"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
            *parts,
            "</svg>\n",
        ]
    )
