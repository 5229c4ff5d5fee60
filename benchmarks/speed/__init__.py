"""Speed, beside other agent frameworks. docs/performance.md gives the method and the figures."""
