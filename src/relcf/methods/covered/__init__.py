"""COVERED (Modarressi et al., 2024). `paper` has its two algorithms as printed, and `guarded` has relcf's own."""
