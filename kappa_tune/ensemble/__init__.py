"""Member selection, prediction and interval calibration, for any model family."""
