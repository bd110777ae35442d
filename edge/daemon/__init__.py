"""The running monitor: threads, signals and the watchdog around the pipeline."""
