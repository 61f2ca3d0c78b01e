"""Training runs: their folders, their queue and the process that trains."""
