"""The spectra pipeline: calibrations that predict lab values from hyperspectral cubes and NIR spectra."""
