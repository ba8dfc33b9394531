"""Draws compare.py's table, from standard input, as an SVG: a dot per case and a row per group."""
import math
import statistics
import sys
from html import escape

LEFT, WIDTH, ROW, TOP = 130, 560, 26, 50
LOWEST, HIGHEST = 0.25, 32


def position(ratio: float) -> float:
    share = math.log(min(max(ratio, LOWEST), HIGHEST) / LOWEST) / math.log(HIGHEST / LOWEST)
    return round(LEFT + WIDTH * share, 1)


def main() -> None:
    groups: dict[str, list[float]] = {}
    for line in sys.stdin:
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) > 3 and cells[-2].endswith("x"):
            groups.setdefault(cells[1], []).append(float(cells[-2][:-1]))
    bottom = TOP + ROW * len(groups)
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 30}"'
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    print(f'<rect {size} fill="white"/>')
    print(
        '<text x="10" y="24">Speed-up over the fastest peer: a dot per case, and a bar at the '
        "geometric mean</text>"
    )
    for tick in (0.25, 0.5, 1, 2, 4, 8, 16, 32):
        x, colour = position(tick), "#444" if tick == 1 else "#ddd"
        print(f'<path d="M{x} {TOP - 10}V{bottom}" stroke="{colour}"/>')
        print(f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{tick}x</text>')
    for row, (group, ratios) in enumerate(groups.items()):
        y = TOP + ROW * row + 6
        print(f'<text x="10" y="{y + 4}">{escape(group)}</text>')
        for ratio in ratios:
            colour = "#1f6fb2" if ratio >= 0.9 else "#d1495b"
            print(f'<circle cx="{position(ratio)}" cy="{y}" r="4" fill="{colour}" opacity=".5"/>')
        mean = position(statistics.geometric_mean(ratios))
        print(f'<path d="M{mean} {y - 9}v18" stroke="black" stroke-width="3"/>')
    print("</svg>")


if __name__ == "__main__":
    main()
