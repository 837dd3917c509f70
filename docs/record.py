"""Record phases.gif from the running dashboard, in Chromium: python docs/record.py"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import Server, Visitor

with tempfile.TemporaryDirectory() as folder, Server(folder) as server, sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    visitor = Visitor(browser, server.url).open("?weight_decay=0.001&follow=false")
    frames = []
    for n_eff in np.geomspace(0.3, 1e4, 28):
        visitor.set("n_eff", f"{float(f'{n_eff:.2g}'):g}")
        frames.append(
            Image.open(io.BytesIO(visitor.page.screenshot())).convert("RGB").resize((911, 512), Image.LANCZOS)
        )

palette = frames[10].quantize(256, Image.Quantize.MAXCOVERAGE)
first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
first.save(Path(__file__).with_name("phases.gif"), save_all=True, append_images=rest, duration=280, loop=0)
