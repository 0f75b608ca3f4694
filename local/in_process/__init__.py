"""`askq.local.run`: the real stack, with its worker inside the caller's process."""
