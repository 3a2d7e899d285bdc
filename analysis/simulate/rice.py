"""Simulated paddy as a Specim FX17 would see it, with milling rates that depend on known bands."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from spectral.io.envi import dtype_to_envi, write_envi_header

from analysis.milling import MILLING_RATES
from analysis.readers.envi import FILE_AXES
from analysis.spectra.bands import FX17_RANGE_NM

WAVELENGTHS_NM = np.polyval([2.88e-4, 3.4543, 935.61], np.arange(224)).round(2)
USABLE_NM = FX17_RANGE_NM
CULTIVARS = ("Silver Crane", "River Pearl")
TARGETS = tuple(MILLING_RATES)

BAND_SIGMA_NM = 12.0
# Percentage points gained per standard deviation of the absorption at each band.
_EFFECTS = {"BRR": {1200.0: 1.5}, "MRR": {1200.0: 1.5, 1360.0: -1.6}, "HRR": {1360.0: -2.2, 1570.0: 3.2}}
TRUE_BANDS_NM = {target: tuple(effects) for target, effects in _EFFECTS.items()}
_IDLE_BANDS_NM = (1080.0, 1460.0)  # vary as much as the true ones, but do not affect the rates
_MEAN_RATES = (81.0, 71.0, 58.0)
_LAB_ERRORS = (0.25, 0.35, 0.7)

_CELL_PX = 28  # each seed lies in its own square of the belt
_NOISE_GAIN = 1 + 12 * (np.exp((936 - WAVELENGTHS_NM) / 15) + np.exp((WAVELENGTHS_NM - 1720) / 12))


@dataclass(frozen=True)
class Paddy:
    """Samples of paddy, a row each."""

    names: list[str]
    cultivars: list[str]
    reflectance: NDArray[np.float32]  # (samples, 224), at WAVELENGTHS_NM
    rates: NDArray[np.float64]  # (samples, 3) in %, in the order of TARGETS

    def usable(self) -> tuple[NDArray[np.floating], NDArray[np.float32]]:
        """The wavelengths in nm and the spectra, without their noisy ends."""
        keep = (USABLE_NM[0] <= WAVELENGTHS_NM) & (USABLE_NM[1] >= WAVELENGTHS_NM)
        return WAVELENGTHS_NM[keep], self.reflectance[:, keep]


@dataclass(frozen=True)
class SimulatedCube:
    folder: Path
    mask: NDArray[np.uint16]  # (lines, samples): 0 for the belt, else the seed's row + 1
    reflectance: NDArray[np.float32]  # (seeds, 224)


def _peak(centre_nm: float, sigma_nm: float) -> NDArray[np.float64]:
    return np.exp(-0.5 * ((WAVELENGTHS_NM - centre_nm) / sigma_nm) ** 2)


def simulate_paddy(count: int, seed: int = 0) -> Paddy:
    """Simulate the mean spectra and the milling rates of `count` samples."""
    rng = np.random.default_rng(seed)
    cultivar = np.arange(count) % len(CULTIVARS)
    bands_nm = sorted({*_IDLE_BANDS_NM, *(band for bands in TRUE_BANDS_NM.values() for band in bands)})
    amounts = rng.normal(0, 0.92, (count, len(bands_nm))) + 0.8 * (cultivar[:, None] - 0.5)

    absorbance = 0.22 + 0.07 * _peak(1205, 45) + 0.2 * _peak(1465, 60) + 0.16 * _peak(1620, 110)
    absorbance = absorbance + 0.008 * amounts @ np.array([_peak(band, BAND_SIGMA_NM) for band in bands_nm])
    scatter = rng.normal(1, 0.01, (count, 1))
    reflectance = 10 ** -(absorbance * scatter + rng.normal(0, 0.003, (count, 1)))
    reflectance += rng.normal(0, 4e-4, reflectance.shape) * _NOISE_GAIN

    effects = np.array([[_EFFECTS[target].get(band, 0) for target in TARGETS] for band in bands_nm])
    rates = _MEAN_RATES + amounts @ effects + rng.normal(0, _LAB_ERRORS, (count, len(TARGETS)))
    return Paddy(
        names=[f"RICE-{number + 1:03}" for number in range(count)],
        cultivars=[CULTIVARS[index] for index in cultivar],
        reflectance=reflectance.astype(np.float32),
        rates=np.minimum.accumulate(rates, axis=1).round(1),  # HRR ≤ MRR ≤ BRR
    )


def write_envi(header: Path, values: NDArray, interleave: str = "bil", **fields: object) -> None:
    """Save (lines, samples, bands) as `header` and a `.raw` file beside it."""
    _write_header(header, values.shape, values.dtype, interleave, fields)
    values.transpose(FILE_AXES[interleave]).tofile(header.with_suffix(".raw"))


def _write_header(
    header: Path, shape: tuple[int, ...], dtype: np.dtype, interleave: str, fields: dict[str, object]
) -> None:
    layout = {"data type": dtype_to_envi[dtype.char], "byte order": int(dtype.byteorder == ">")}
    sizes = dict(zip(("lines", "samples", "bands"), shape, strict=True))
    header.parent.mkdir(parents=True, exist_ok=True)
    write_envi_header(str(header), {**sizes, **layout, "interleave": interleave, **fields})


def _scatter_seeds(lines: int, samples: int, count: int, rng: np.random.Generator) -> NDArray[np.uint16]:
    mask = np.zeros((lines, samples), np.uint16)
    across, down = samples // _CELL_PX, lines // _CELL_PX
    cells = np.sort(rng.permutation(across * down)[:count])
    for number, cell in enumerate(cells, start=1):
        centre = (np.array(divmod(cell, across))[::-1] + 0.5) * _CELL_PX + rng.uniform(-1, 1, 2)
        axes = (rng.uniform(18, 22), rng.uniform(8, 10))
        cv2.ellipse(mask, (tuple(centre), axes, rng.uniform(0, 180)), (number,), cv2.FILLED)
    return mask


def write_cube(
    parent: Path,
    name: str,
    reflectance: NDArray[np.floating],
    *,
    seed: int = 0,
    lines: int = 56,
    samples: int = 112,
    seeds: int = 8,
    belt_reflectance: float = 0.04,
    reference_lines: int = 4,
    interleave: str = "bil",
) -> SimulatedCube:
    """Write `parent/name/capture/` as Lumo does: counts of seeds around one spectrum, and references."""
    rng = np.random.default_rng(seed)
    mask = _scatter_seeds(lines, samples, seeds, rng)
    brightness = rng.normal(1, 0.04, (int(mask.max()), 1))
    seed_spectra = (reflectance * brightness / brightness.mean()).astype(np.float32)
    materials = np.vstack([np.full(len(WAVELENGTHS_NM), belt_reflectance), seed_spectra]).astype(np.float32)

    lamp = 1 - 0.3 * np.linspace(-1, 1, samples)[:, None] ** 2
    response = 3300 * lamp * (0.55 + 0.45 * _peak(1250, 260)) / np.sqrt(_NOISE_GAIN)
    gain = (response * rng.normal(1, 0.01, response.shape)).astype(np.float32)
    dark = rng.normal(260, 8, gain.shape).astype(np.float32)
    # Each plane takes a window of one pool of noise: fresh numbers would cost most of the time.
    noise = 5 * rng.standard_normal(3 * max(gain.size, mask.size, reference_lines * samples), np.float32)

    def record(prefix: str, scene: NDArray[np.integer], spectra: NDArray[np.float32]) -> None:
        header = parent / name / "capture" / f"{prefix}{name}.hdr"
        fields = {"description": "Simulated", "tint": 4.0, "Wavelength": list(WAVELENGTHS_NM)}
        _write_header(header, (len(scene), *gain.shape), np.dtype(np.uint16), interleave, fields)
        # A plane at a time, in the file's order, so that a cube need not fit in memory.
        if interleave == "bsq":
            planes = (spectra[scene, b] * gain[:, b] + dark[:, b] for b in range(len(WAVELENGTHS_NM)))
        else:
            planes = (spectra[line] * gain + dark for line in scene)
        with header.with_suffix(".raw").open("wb") as stream:
            for plane in planes:
                start = rng.integers(len(noise) - plane.size)
                counts = np.rint(plane + noise[start : start + plane.size].reshape(plane.shape)).astype("<u2")
                stream.write((counts.T if interleave == "bil" else counts).tobytes())

    uniform = np.zeros((reference_lines, samples), np.uint16)
    record("", mask, materials)
    record("WHITEREF_", uniform, np.ones_like(materials))
    record("DARKREF_", uniform, np.zeros_like(materials))
    return SimulatedCube(parent / name, mask, seed_spectra)


def write_example(folder: Path) -> None:
    write_cube(folder, "example", simulate_paddy(1).reflectance[0])
