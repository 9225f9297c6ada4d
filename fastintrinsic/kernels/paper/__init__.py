"""The paper's kernels: filter responses, stump search, and belief propagation with its cues."""
