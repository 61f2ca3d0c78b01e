"""Models: vocabularies, tasks, the training engine, scores and runs."""
