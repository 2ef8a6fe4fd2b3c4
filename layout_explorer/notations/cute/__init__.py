"""CuTe, as C++ and the DSL print it and as people write it."""
