"""Stand-ins for the plant: recordings, a simulated fan, its DAQ and a broker."""
