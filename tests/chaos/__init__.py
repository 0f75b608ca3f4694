"""A batch on three workers, through seeded random faults, audited against the model's ledger."""
