"""The brokers, clients and rigs that the tests and the benchmarks share. It is not installed."""
