"""Redraw the gallery's pictures: `phasescope figure`'s own PNG files, reduced to 110 dots per inch."""

import io
from pathlib import Path

from PIL import Image

from phasescope_app.export.compose import compose

PICTURES = {f"shallow_fig{number}": ([f"shallow_fig{number}"], {}) for number in range(1, 9)}
PICTURES["depth_9"] = (["output_histogram", "output_quantiles"], {"depth": 9})

for name, (views, settings) in PICTURES.items():
    full = Image.open(io.BytesIO(compose(views, settings, {}).file("png"))).convert("RGB")
    small = full.resize([side * 110 // 300 for side in full.size], Image.Resampling.LANCZOS)
    small.quantize(255, Image.Quantize.FASTOCTREE).save(
        Path(__file__).with_name(f"{name}.png"), optimize=True
    )
