"""Questions about layouts and threads. Each gives a result with findings."""
