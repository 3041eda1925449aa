"""Statistical tests of every sampler, at any scale. See docs/statistics.md."""
