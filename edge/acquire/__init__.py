"""From a source of samples to the steps, windows and frames that are analysed."""
