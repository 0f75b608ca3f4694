"""Keeping within memory and disk: packing, pruning, and measuring what is left."""
