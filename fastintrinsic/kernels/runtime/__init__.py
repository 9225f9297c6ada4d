"""What every kernel stands on: compilation, threads, memory and vector instructions."""
