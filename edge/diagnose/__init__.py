"""What the samples say about the sensors and the machine."""
