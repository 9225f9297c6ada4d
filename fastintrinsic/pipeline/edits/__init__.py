"""Edits that build on a decomposition: recolouring, shadow removal, pages, atlases and calibration."""
