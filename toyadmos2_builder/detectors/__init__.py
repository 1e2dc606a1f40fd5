"""Reference detectors, behind one interface."""
