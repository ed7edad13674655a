"""The pose model's accuracy, on photos that it neither trained nor calibrated on."""
