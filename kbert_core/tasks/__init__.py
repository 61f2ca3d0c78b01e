"""One module for each kind of task: examples, a head, a loss, and the records that its outputs decode to."""
