"""The benchmark. Each suite measures into a Record; docs/performance.md gives the method."""
