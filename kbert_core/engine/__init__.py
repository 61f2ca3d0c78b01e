"""The one encoder path and the one training loop."""
