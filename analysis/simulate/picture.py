"""What every simulated scan has: pixels, a resolution, and a way to save both."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image


@dataclass(frozen=True)
class SimulatedPicture:
    pixels: NDArray[np.uint8]  # (height, width, 3), RGB
    dpi: float

    def save(self, path: str | Path) -> None:
        """Write the picture with its DPI tag, in the format that the suffix names."""
        is_jpeg = Path(path).suffix.lower() in (".jpg", ".jpeg")
        options = {"quality": 92, "subsampling": 0} if is_jpeg else {"compress_level": 1}
        Image.fromarray(self.pixels).save(path, format=None, dpi=(self.dpi, self.dpi), **options)
