"""A worker's care of the batches at a cheaper tier. store/waves/__init__.py has the rules.

tender.py takes the batches that are due, and decides what each needs. A wave is made in
gathering.py, followed in following.py and read in recording.py. Any step may be the worker's last.
"""
