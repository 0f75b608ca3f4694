"""Reading an answer file again, to find what a person has changed in it."""
