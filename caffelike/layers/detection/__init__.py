"""The parts of object detectors."""
