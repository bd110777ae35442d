"""A package, so that the browser and the running monitor stop before any other test begins."""
