"""Runs the demo, and photographs the top of its report for the manual. It needs Chromium.

python -m benchmarks.report_picture
"""

import io
import tempfile
from pathlib import Path

from PIL import Image

from shiftgauge.demo import run_demo
from tests.browser import launched

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "report.png"
WIDTH, MARGIN, LARGEST = 1000, 16, 200_000


def main():
    with tempfile.TemporaryDirectory() as folder, launched() as browser:
        story = run_demo(Path(folder), seed=0, progress=False)
        page = browser.new_page(viewport={"width": WIDTH, "height": 1400}, device_scale_factor=1.5)
        page.goto(story.report.as_uri())
        last = page.locator("#leaflet").bounding_box()
        shot = page.screenshot(
            clip={"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + MARGIN}
        )
    PICTURE.parent.mkdir(exist_ok=True)
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        PICTURE, optimize=True
    )
    print(f"{PICTURE.name}: {PICTURE.stat().st_size:,} bytes")
    assert PICTURE.stat().st_size < LARGEST


if __name__ == "__main__":
    main()
