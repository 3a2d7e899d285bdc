"""Lets the sample page say that a spectrum is from an instrument that the calibration is not for."""

from django import template

from grainqc.calibrations.selectors.transfers import transfer_offers

register = template.Library()
register.simple_tag(transfer_offers)
