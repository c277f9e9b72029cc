"""Checks of how a page is laid out in a browser. Each returns what is wrong, so an empty list passes."""

from itertools import combinations
from typing import NamedTuple

SMALLEST_TEXT = 11
# The flame graph cuts names by design. Its table has them whole.
_LINES = """() => {
  const frameOf = (element) => {
    if (element.matches(".node")) return element.querySelector("rect");
    if (element === document.documentElement || getComputedStyle(element).overflowX !== "visible") return element;
    return frameOf(element.parentElement);
  };
  const lines = [], range = new Range(), texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode, element = text.parentElement;
    if (!text.data.trim() || !element.checkVisibility() || element.closest(".unseen, #flame")) continue;
    const size = parseFloat(getComputedStyle(element).fontSize) * (element.getScreenCTM?.().a ?? 1);
    const frame = frameOf(element), edges = frame.getBoundingClientRect();
    const scrolls = frame.matches("[tabindex]") && getComputedStyle(frame).overflowX === "auto";
    range.selectNode(text);
    for (const { left, right, top, height, width } of range.getClientRects()) {
      const cut = !scrolls && (left < edges.left - 1 || right > edges.right + 1);
      const pane = element.closest("#calls, #run-list")?.getBoundingClientRect();
      const scrolledAway = pane && (top < pane.top || top + height > pane.bottom);
      if (width && !scrolledAway) lines.push([text.data.trim(), size, left, right, top + height / 2, cut]);
    }
  }
  return lines;
}"""


class Line(NamedTuple):
    """One line of a text, as it is rendered, in pixels."""

    text: str
    size: float
    left: float
    right: float
    middle: float
    cut: bool


def lay_out(page, width):
    """Sets the window's width, and opens all that is folded."""
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")


def lines_of(page):
    return [Line(*line) for line in page.evaluate(_LINES)]


def sideways_scroll(page):
    extra = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
    return [f"the page scrolls {extra} px sideways"] if extra > 0 else []


def small_text(page):
    return [f"{line.text!r} is {line.size:.1f} px" for line in lines_of(page) if line.size < SMALLEST_TEXT]


def cut_text(page):
    """Text that leaves the page, a graph's box, or an element that clips it and that a keyboard cannot scroll."""
    return [f"{line.text!r} is cut" for line in lines_of(page) if line.cut]


def overlapping_text(page):
    pairs = combinations(lines_of(page), 2)
    return [f"{one.text!r} overlaps {other.text!r}" for one, other in pairs if _overlap(one, other)]


def faults(page):
    """All of the checks."""
    return sideways_scroll(page) + small_text(page) + cut_text(page) + overlapping_text(page)


def _overlap(one, other):
    if abs(one.middle - other.middle) >= (one.size + other.size) / 2:
        return False
    return min(one.right, other.right) - max(one.left, other.left) > 1
