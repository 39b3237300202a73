"""COVERED (Modarressi et al., 2024). `paper` has its two algorithms as printed, and `guarded` is what relcf makes of them."""
