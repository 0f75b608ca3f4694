"""What a person does with a batch, said once for the commands, the service and Python.

An action takes typed arguments and a store, and returns data. It prints nothing, and knows no
flag, route or exit code.
"""
