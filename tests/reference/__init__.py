"""Plain NumPy and SciPy twins of the kernels. They import nothing from the code under test."""
