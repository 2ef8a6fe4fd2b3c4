"""TMA boxes, and the descriptors by which a tensor core reads them."""
