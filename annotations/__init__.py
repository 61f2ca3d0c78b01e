"""What people made: reports, questions and labels, their files and their store."""
