from kbert_core.cli import main

main(prog_name="kbert")
