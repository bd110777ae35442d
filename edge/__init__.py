"""fanwatch: accelerometer samples in, alarms out. `pipeline` is the place to start reading."""
