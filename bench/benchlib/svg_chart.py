"""Bar charts as SVG."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from .stats import Summary, figure

PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, MARGIN = 440, 162, 220, 22, 24
INK, MUTED, OURS, THEIRS = "#1f2328", "#656d76", "#0969da", "#afb8c1"


@dataclass(frozen=True)
class Bar:
    label: str
    summary: Summary
    ours: bool


@dataclass(frozen=True)
class Panel:
    title: str
    subtitle: str
    bars: Sequence[Bar]
    raw_limit: float | None = None


def _text(
    x: float, y: float, words: str, size: int = 12, fill: str = INK, bold: bool = False, anchor: str = "start"
) -> str:
    weight = 600 if bold else 400
    style = f'font-size="{size}" font-weight="{weight}" fill="{fill}" text-anchor="{anchor}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def _panel(panel: Panel, x: float, y: float) -> list[str]:
    parts = [_text(x, y + 14, panel.title, 14, bold=True), _text(x, y + 31, panel.subtitle, 11, MUTED)]
    scale = BAR_WIDTH / (max(panel.raw_limit or 0, *(bar.summary.high for bar in panel.bars)) or 1)
    left, top = x + LABEL_WIDTH, y + 42
    for row, bar in enumerate(panel.bars):
        middle = top + (row + 0.5) * ROW_HEIGHT
        low, median, high = (value * scale for value in (bar.summary.low, bar.summary.median, bar.summary.high))
        box = f'x="{left}" y="{middle - 8}" height="16" rx="2"'
        parts += [
            _text(left - 8, middle + 4, bar.label, bold=bar.ours, anchor="end"),
            f'<rect {box} width="{BAR_WIDTH}" fill="#f3f5f7"/>',
            f'<rect {box} width="{max(median, 1):.1f}" fill="{OURS if bar.ours else THEIRS}"/>',
            _text(left + BAR_WIDTH + 8, middle + 4, figure(bar.summary.median), bold=bar.ours),
        ]
        if high - low >= 2:
            parts.append(f'<path d="M{left + low:.1f} {middle}H{left + high:.1f}" stroke="{INK}" stroke-width="1.5"/>')
    if panel.raw_limit:
        line = f"M{left + panel.raw_limit * scale:.1f} {top - 2}v{len(panel.bars) * ROW_HEIGHT + 4}"
        parts += [
            f'<path d="{line}" stroke="{MUTED}" stroke-dasharray="3 3"/>',
            _text(
                left + panel.raw_limit * scale, top - 6, f"iperf3 {figure(panel.raw_limit)}", 10, MUTED, anchor="middle"
            ),
        ]
    return parts


def chart(panels: Sequence[Panel], notes: Sequence[str]) -> str:
    """Panels in two columns, on a white card so that a dark page shows it too."""
    parts, y = [], MARGIN - 4
    for first in range(0, len(panels), 2):
        pair = panels[first : first + 2]
        for column, panel in enumerate(pair):
            parts += _panel(panel, MARGIN + column * (PANEL_WIDTH + MARGIN), y)
        y += 42 + max(len(panel.bars) for panel in pair) * ROW_HEIGHT + 22
    for note in notes:
        parts.append(_text(MARGIN, y + 4, note, 11, MUTED))
        y += 16
    width, height = 2 * PANEL_WIDTH + 3 * MARGIN - 12, y + 8
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}"'
            ' role="img" font-family="Segoe UI, Helvetica, Arial, sans-serif">',
            f"<title>{escape('; '.join(panel.title for panel in panels))}</title>",
            f'<rect x=".5" y=".5" width="{width - 1}" height="{height - 1}" rx="8" fill="#fff" stroke="#d0d7de"/>',
            *parts,
            "</svg>\n",
        ]
    )
