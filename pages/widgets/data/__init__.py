"""The parts of the Reports and Project pages, and files in and out for the other pages."""
