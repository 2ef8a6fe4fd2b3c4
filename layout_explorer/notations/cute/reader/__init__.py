"""The one reader of CuTe: C++, the Python DSL and printouts."""
