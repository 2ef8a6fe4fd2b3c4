"""A whole kernel: what each of its operations asks of memory."""
