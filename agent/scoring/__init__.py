"""Whether an answer is right: by a rule, or by a model that judges it."""
