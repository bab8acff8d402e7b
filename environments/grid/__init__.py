"""The rules and kernels of `rws`, `rws_lab2d` and `arena`."""
