"""Long measurements on real data. Each module runs with `python -m`."""
