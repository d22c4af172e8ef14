"""The parts of check-hardware."""
