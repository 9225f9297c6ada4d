"""Speed, memory and accuracy beside the peers. `python -m bench` runs it all and writes the docs' tables."""
