"""Every tolerance, each beside its derivation. No limit is defined anywhere else."""
