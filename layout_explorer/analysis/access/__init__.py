"""The instructions that move a fragment, and the address that each lane gives."""
