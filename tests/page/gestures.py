"""Drawing, zooming and dragging on the open photo: by finger on a phone, and else by mouse."""

import math

from tests.page.helpers import box_of, press

_STEPS = 4
_WHEEL_PX_PER_DOUBLING = 250


def _has_touch(page):
    return page.evaluate("navigator.maxTouchPoints > 0")


def _between(start, end, step):
    return [a + (b - a) * step / _STEPS for a, b in zip(start, end, strict=True)]


def _touch(page, *strokes):
    """Move a finger along each stroke, from its first point to its second."""
    devtools = page.context.new_cdp_session(page)
    for step in range(_STEPS + 1):
        points = [_between(*stroke, step) for stroke in strokes]
        fingers = [{"id": n, "x": x, "y": y} for n, (x, y) in enumerate(points)]
        kind = "touchMove" if step else "touchStart"
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def on_screen(page, x, y):
    """Return where a point of the photo is."""
    canvas = box_of(page.locator(".canvas"))
    return canvas["x"] + x * canvas["width"], canvas["y"] + y * canvas["height"]


def drag(page, start, end):
    if _has_touch(page):
        _touch(page, (start, end))
        return
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=_STEPS)
    page.mouse.up()


def zoom(page, point, factor):
    x, y = point
    if _has_touch(page):
        _touch(page, *(((x, y + side), (x, y + side * factor)) for side in (-20, 20)))
        return
    page.mouse.move(x, y)
    page.mouse.wheel(0, -_WHEEL_PX_PER_DOUBLING * math.log2(factor))


def drag_round(page, box):
    """Drag from the box's bottom right corner to its top left."""
    page.locator(".drawing").wait_for()
    far = on_screen(page, box.x + box.width, box.y + box.height)
    drag(page, far, on_screen(page, box.x, box.y))


def draw(page, box):
    press(page, "Add a missed face")
    drag_round(page, box)
