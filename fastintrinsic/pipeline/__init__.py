"""`decompose` and its result. A picture passes once: read, coerce, judge, integrate, scale."""
