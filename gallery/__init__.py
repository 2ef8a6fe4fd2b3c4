"""The kernels of the Kernel panel's Examples menu, and what compiles them into the package."""
