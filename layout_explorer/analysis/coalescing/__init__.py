"""Global memory: the sectors that an access asks for, why it wastes some, and a way out."""
