"""Pictures of results: one module for each topic, from a result to a scene."""
