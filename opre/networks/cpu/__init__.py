"""The networks' numba kernels, and their twin in NumPy."""
