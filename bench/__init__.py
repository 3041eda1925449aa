"""Times samebits beside its peers. docs/performance.md gives the method."""
