"""Reports: the base class, their sections and renderers, and their JSON values."""
