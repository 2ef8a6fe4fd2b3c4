"""Each folder turns one kind of kernel into a `Trace`. None of them counts or advises."""
