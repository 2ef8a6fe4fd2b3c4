"""Pictures of CuTe's algebra."""
