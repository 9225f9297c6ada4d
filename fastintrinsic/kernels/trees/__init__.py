"""The boosted trees: their features, their evaluation and their growth."""
